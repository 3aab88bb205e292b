"""read_page.py FILE.html: prints the page's data as JSON, with its tables as arrays of rows."""

import base64
import json
import re
import sys
import zlib
from pathlib import Path
from typing import Any

found = re.search(r'<script id="report"[^>]*>([^<]*)<', Path(sys.argv[1]).read_text("utf-8"))
page = json.loads(zlib.decompress(base64.b64decode(found[1] if found else "", validate=True)))
texts = page.pop("texts")


def rows_of(table: dict[str, Any]) -> list[dict[str, Any]]:
    names = [column["name"] for column in table["columns"]]
    return [{name: texts[int(cell)] if isinstance(cell, str) else cell
             for name, cell in zip(names, cells)}
            for cells in zip(*(column["cells"] for column in table["columns"]))]


def unpack(tables: list[dict[str, Any]]) -> dict[str, Any]:
    return {table["name"]: rows_of(table) for table in tables}


page["notes"] = {table["name"]: table["notes"] for table in page["tables"] + page["detail"]}
page["help"] = {table["name"]: {column["name"]: texts[int(column["help"])]
                                for column in table["columns"] if "help" in column}
                for table in page["tables"]}
page["tables"], page["detail"] = unpack(page["tables"]), unpack(page["detail"])
for annotation in page["annotations"]:
    annotation["notes"] = [note for table in annotation["tables"] for note in table["notes"]]
    annotation.update(unpack(annotation.pop("tables")))
print(json.dumps(page))
