"""Who wrote a message, by the names that help desks use."""

from replykit.readers import report
from replykit.readers.names import name_key, name_keys
from replykit.readers.refusal import Refusal

CUSTOMER = "customer"
AGENT = "agent"

# A verdict is a role, or the reason to drop the message.
_USUAL = {
    (CUSTOMER, ""): "customer user end_user visitor client contact requester lead guest buyer consumer "
    "human incoming inbound in kunde cliente 客户 顾客 用户 访客 买家",
    (AGENT, ""): "agent assistant admin administrator operator support staff teammate rep representative "
    "advisor support_agent human_agent live_agent outgoing outbound out 客服 人工客服 坐席",
    ("", report.BOT): "bot chatbot agent_bot answer_bot ai ai_agent virtual_agent virtual_assistant "
    "automation auto_reply autoresponder trigger workflow 机器人",
    ("", report.EVENT): "system developer tool function event activity 系统",
    ("", report.PRIVATE): "note private internal private_note internal_note agent_note whisper 备注",
}
_VERDICTS = {key: verdict for verdict, names in _USUAL.items() for key in name_keys(names)}


class Roles:
    def __init__(self, given: tuple[tuple[str, str], ...]) -> None:
        self._verdicts = _VERDICTS | {name_key(name): _verdict(role) for name, role in given}
        self._given = {name_key(name) for name, _ in given}
        self._customer_names: set[str] = set()
        self._others_seen = False

    def read(self, name: str) -> tuple[str, str]:
        """The role and the reason to drop the message, one of which is empty."""
        key = name_key(name)
        if not key:
            raise Refusal("the message has no role")
        verdict = self._verdicts.get(key) or self._verdicts.get("*")
        if verdict is None:
            # A long value may be a message in the wrong column.
            shown = name.strip() if len(name) <= 24 and len(name.split()) <= 2 and name.isprintable() else ""
            cause = f"unknown role `{shown}`" if shown else "unknown role"
            raise Refusal(f"{cause}. Add --role '{shown or 'NAME'}=agent', or =customer, or =drop")
        if verdict[0] != CUSTOMER:
            self._others_seen |= bool(verdict[0])
        elif key not in self._given:
            self._customer_names.add(key)
        return verdict

    def check(self) -> None:
        """Some desks call an agent a `user`, and the customer a `contact`."""
        if "user" in self._customer_names and len(self._customer_names) > 1 and not self._others_seen:
            raise Refusal("no role names an agent. If `user` is one, add --role user=agent")


def _verdict(role: str) -> tuple[str, str]:
    role = role.strip().lower()
    return ("", report.UNWANTED) if role == "drop" else (role, "")
