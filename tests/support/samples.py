"""An ordinary request, to be varied."""


def tool(name, required=(), /, *, strict=False, **properties):
    schemas = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()}
    parameters = {"type": "object", "properties": schemas, "required": list(required)}
    function = {"name": name, "description": f"Runs {name}.", "parameters": parameters}
    return {"type": "function", "function": function | {"strict": True} if strict else function}


KEY = "test-key-5f1c0e7a9b"
MESSAGES = [{"role": "system", "content": "You keep a repository."}, {"role": "user", "content": "Fix the build."}]
TOOLS = [
    tool("read_file", ["path"], path="string", line="integer"),
    tool("write_file", ["path", "text"], path="string", text="string"),
    tool("run_tests"),
]
