"""PDFs made by hand."""

import zlib


def document(*contents):
    """A PDF with one page for each content stream. PDFium finds the objects without an index."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(contents)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(contents)}>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for content in map(zlib.compress, contents):
        page = b"/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(b"<</Type/Page%b/Contents %d 0 R>>" % (page, len(objects) + 2))
        stream = b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream"
        objects.append(stream % (len(content), content))
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def page(*lines):
    shown = "".join(f"({line}) Tj 0 -14 Td " for line in lines)
    return f"BT /F 10 Tf 50 700 Td {shown}ET\n".encode("cp1252")
