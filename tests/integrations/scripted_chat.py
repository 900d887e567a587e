"""A LangChain chat model that plays each request from a script. It keeps no state of a conversation."""

import uuid

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedChat(BaseChatModel):
    scripts: dict
    """The turns for each request. A turn is a list of (tool, arguments), or an error to raise."""
    seen: list
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.seen.append(messages)
        start = max(at for at, each in enumerate(messages) if isinstance(each, HumanMessage))
        turns = self.scripts[messages[start].text.partition("\n")[0]]
        turn = [*turns, []][sum(isinstance(each, AIMessage) for each in messages[start:])]
        if isinstance(turn, BaseException):
            raise turn
        calls = [{"name": name, "args": args, "id": uuid.uuid4().hex} for name, args in turn]
        message = AIMessage("" if calls else "Done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])
