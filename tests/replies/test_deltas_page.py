from litellm_glm import DELTAS
from scripts.write_deltas_page import PAGE, page


def test_the_page_is_up_to_date_and_has_every_delta():
    written = PAGE.read_text(encoding="utf-8")
    assert written == page(), "Run: python scripts/write_deltas_page.py"
    assert [delta for delta in DELTAS if f"[`{delta.kind}`]" not in written] == []
