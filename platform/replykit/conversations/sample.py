"""Synthetic chats for the demo, about the Amazon paper's two issues. Every name and number is made up."""

import random
from collections.abc import Iterator

from replykit.conversations.schema import Conversation, Turn

_FIRST_NAMES = ("Ada", "Bruno", "Chen", "Dara", "Elif", "Farid", "Greta", "Hugo", "Ines", "Jonas", "Kira", "Luca")
_LAST_NAMES = ("Abbot", "Brandt", "Costa", "Diallo", "Eriksen", "Fuji", "Garcia", "Haddad", "Ivanov", "Khan")
_ITEMS = ["boots", "jacket", "headphones", "lamp", "backpack", "kettle", "scarf", "keyboard", "blender", "tent"]

# The ways to say each thing, the usual one first.
_LINES = {
    "cancel_order": (
        "Hi, I'd like to cancel the {item} I ordered.",
        "Please cancel my order for the {item}.",
        "I ordered the {item} by mistake. Can you cancel it?",
        "hello, I don't want the {item} any more",
    ),
    "refund_status": (
        "Where is my refund for the {item}?",
        "I returned the {item} last week and have had no money back.",
        "Hi, can you check the status of my refund?",
        "still waiting for my refund",
    ),
    "greet gold": (
        "Hi {first}, thanks for being a Gold member.",
        "Hello {first}, and thank you for your Gold membership.",
        "Welcome back, {first}! It's always good to help a Gold member.",
        "Thanks for being a Gold member. I'm happy to help.",
    ),
    "greet none": (
        "Hi {first}, I'm happy to help with that.",
        "Hello {first}, thanks for getting in touch.",
        "Welcome to customer service, {first}.",
        "Thanks for your message. I can help with that.",
    ),
    "ask": (
        "Could you give me the order number, please?",
        "What is your order number?",
        "Which order is this about?",
        "Please send me the order number so that I can look it up.",
    ),
    "tell": ("It's order {order}.", "Order number {order}", "sure, order {order}", "My order ID is {order}"),
    "wait": (
        "Thank you. Give me a moment to look into this.",
        "One moment while I check order {order}.",
        "Thanks, let me pull that up.",
        "Got it. Please bear with me for a minute.",
    ),
    "ok": ("OK", "Sure, thanks.", "No problem.", "take your time"),
    "cancel_order yes": (
        "Order {order} hasn't shipped, so I have cancelled it.",
        "Good news: I have cancelled the order, and you won't be charged.",
        "That's done. Order {order} is cancelled.",
        "I was able to cancel it. You'll get a confirmation by email.",
    ),
    "cancel_order no": (
        "I'm sorry, order {order} has already shipped, so I can't cancel it.",
        "Unfortunately it has left our warehouse. You can return it for free once it arrives.",
        "It's too late to cancel, I'm afraid, but I can send you a return label.",
        "Sorry, I can't cancel an order that is on its way.",
    ),
    "refund_status issued": (
        "Your refund of {amount} has been issued. It should reach you within three days.",
        "We have sent {amount} back to your card.",
        "Good news: the refund for order {order} is on its way.",
        "The refund went out today. Your bank may take three days to show it.",
    ),
    "refund_status pending": (
        "Your return hasn't reached us yet. We'll refund {amount} as soon as it does.",
        "The parcel is still on its way to us, so the refund is pending.",
        "I'm sorry for the wait. We refund once the return has been checked.",
        "The refund for order {order} is still pending. It usually takes five days.",
    ),
    "thank": ("Thanks.", "OK, thank you.", "I see.", "alright"),
    "more": (
        "Is there anything else I can help you with?",
        "Can I do anything else for you today?",
        "Do you have any other questions?",
        "Anything else, {first}?",
    ),
    "no": ("No, that's all.", "Nothing else, thanks.", "nope", "That's everything."),
    "bye": (
        "Have a great day, {first}!",
        "Thanks for contacting us. Goodbye!",
        "You're welcome. Take care!",
        "Glad I could help. Enjoy your day.",
    ),
}
_HOW_USUAL = (5, 3, 2, 2)


def sample_conversations(count: int = 400, seed: int = 0) -> Iterator[Conversation]:
    generator = random.Random(seed)
    return (_conversation(number, generator) for number in range(count))


def _conversation(number: int, generator: random.Random) -> Conversation:
    pick = generator.choice
    details = {
        "first": pick(_FIRST_NAMES),
        "item": pick(_ITEMS),
        "order": str(generator.randrange(10**7, 10**8)),
        "amount": f"${generator.randrange(500, 20000) / 100:.2f}",
    }
    issue = pick(("cancel_order", "refund_status"))
    profile = {"name": f"{details['first']} {pick(_LAST_NAMES)}", "membership": pick(("gold", "none"))}
    if issue == "cancel_order":
        outcome = pick(("yes", "no"))
        profile["cancellable"] = outcome
    else:
        outcome = pick(("issued", "pending"))
        profile |= {"refund": outcome, "refund_amount": details["amount"]}
    script = [
        ("customer", issue),
        ("agent", f"greet {profile['membership']}"),
        ("agent", "ask"),
        ("customer", "tell"),
        *([("agent", "wait"), ("customer", "ok")] if generator.random() < 0.7 else []),
        ("agent", f"{issue} {outcome}"),
        ("customer", "thank"),
        ("agent", "more"),
        ("customer", "no"),
        ("agent", "bye"),
    ]
    turns = [
        Turn(role=role, text=generator.choices(_LINES[line], _HOW_USUAL)[0].format(**details)) for role, line in script
    ]
    return Conversation(id=f"sample-{number}", customer_id=f"u{number}", issue=issue, profile=profile, turns=turns)
