"""Z.ai's business codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from litellm_glm.testing.raw import Json

_VENDOR_ZONE = timezone(timedelta(hours=8))
_CODES = {
    code: (status, message)
    for status, message, codes in (
        (500, "Internal error", (500, 1100, 1120, 1200, 1230)),
        (500, "Network error, please try again later", (1234,)),
        (401, "Authentication failed", (1000, 1002, 1003, 1004, 1005)),
        (401, "No authentication header was received", (1001,)),
        (403, "No permission for this API", (1220,)),
        (400, "Invalid API parameter, please check the documentation", (1210, 1212, 1213, 1214, 1215, 1221, 1222)),
        (400, "Unknown model, please check the model code", (1211,)),
        (400, "The request id is already in use", (1231,)),
        (400, "Prompt exceeds max length", (1261,)),
        (400, "The input or output may hold unsafe or sensitive content", (1300, 1301)),
        (429, "The account cannot be used", (1110, 1111, 1112, 1121, 1313)),
        (429, "Insufficient balance or no resource package", (1113,)),
        (429, "Rate limit reached for requests", (1302, 1303)),
        (429, "The daily allowance of calls is spent", (1304,)),
        (429, "The service is overloaded, please try again later", (1305, 1312)),
        (429, "The plan has expired or does not cover this request", (1309, 1311, 1314, 1315)),
        (429, "Usage limit reached. It will reset at {reset}", (1308, 1310, *range(1316, 1322))),
    )
    for code in codes
}


@dataclass(frozen=True)
class Refusal:
    """An error. The code decides the status and the message, unless they are given; `status=200` hides it in a 200."""

    code: int | None = None
    message: str | None = None
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def http_status(self) -> int:
        return self.status or self._row[0]

    @property
    def content(self) -> Json:
        reset = f"{datetime.now(_VENDOR_ZONE) + timedelta(hours=1):%Y-%m-%d %H:%M:%S}"
        error = {"message": self.message or self._row[1].format(reset=reset)}
        return {"error": error if self.code is None else {"code": str(self.code), **error}}

    @property
    def _row(self) -> tuple[int, str]:
        return _CODES.get(int(self.code or 500), (400, "The request was refused"))
