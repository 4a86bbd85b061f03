"""The three protocols that models speak, each read into the same neutral shape."""

from bus.usage import Wire
from drivers.models.wires.base import Dialect
from drivers.models.wires.chat import Chat
from drivers.models.wires.messages import Messages
from drivers.models.wires.responses import Responses

DIALECTS: dict[Wire, Dialect] = {"chat": Chat(), "responses": Responses(), "messages": Messages()}
