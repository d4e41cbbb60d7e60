"""A server's blocks and resources, as text and images. It blocks."""

import base64
from typing import TYPE_CHECKING, Any

from moqi.host.decode import decode
from moqi.protocol.messages import Image
from moqi.text.redact import redact
from moqi.tools.base import Outcome
from moqi.tools.bounds import head_and_tail

if TYPE_CHECKING:
    import mcp_types

    Contents = mcp_types.TextResourceContents | mcp_types.BlobResourceContents

MOST_IMAGES = 8
_UNTYPED = ("", "application/octet-stream")
_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")


def is_picture(media_type: str | None) -> bool:
    kind = (media_type or "").lower()
    return kind.startswith("image") and "svg" not in kind


def outcome_of(parts: "list[mcp_types.ContentBlock] | list[Contents]", room: int) -> Outcome:
    reader = ContentReader()
    text = "\n".join(map(reader.text_of, parts))
    return Outcome(head_and_tail(redact(text), room) or "(no output)", images=reader.images)


class ContentReader:
    """Gives each part's text, and collects the images."""

    def __init__(self) -> None:
        self.images: list[Image] = []
        self.left_out: list[str] = []

    def text_of(self, part: Any) -> str:
        """`mending` has left only text, links, and resources, which may be inside a block."""
        match getattr(part, "type", ""):
            case "text":
                return str(part.text)
            case "resource_link":
                return f"[Resource {part.name}: {part.uri}] {part.description or ''}".strip()
            case "resource":
                part = part.resource
        return f"[Resource {part.uri}]\n{part.text}" if hasattr(part, "text") else self._data(part)

    def _data(self, resource: "mcp_types.BlobResourceContents") -> str:
        uri, kind = resource.uri, resource.mime_type or "unknown type"
        name = f"Resource {uri}" if uri else f"Data ({kind})"
        standard = resource.blob.rpartition(",")[2].replace("-", "+").replace("_", "/")
        try:
            data = base64.b64decode(standard + "==")
        except ValueError:
            return self._leave_out(f"{name} is left out: it is not base64.")
        is_untyped = (resource.mime_type or "") in _UNTYPED
        if is_picture(kind) or (is_untyped and data.startswith(_IMAGE_STARTS)):
            return self._image(uri or "An image", data)
        if not kind.startswith(("audio", "video", "application/pdf")) and (decoded := decode(data)):
            return f"[{name}]{decoded.caveat}\n{decoded.text}"
        size = f"{len(data):,} bytes of {kind}"
        return self._leave_out(f"{uri or 'Data'} is left out: {size} cannot be shown.")

    def _image(self, name: str, data: bytes) -> str:
        if len(self.images) == MOST_IMAGES:
            return self._leave_out(f"{name} is left out: a result shows at most {MOST_IMAGES}.")
        try:
            self.images.append(image := Image.fitted(data, name))
        except ValueError as error:
            return self._leave_out(f"{name} cannot be shown as an image: {error}.")
        return f"[{name}, shown at {image.width}x{image.height}.]"

    def _leave_out(self, why: str) -> str:
        self.left_out.append(why)
        return f"[{why}]"
