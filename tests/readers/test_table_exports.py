import csv
import gzip
import io
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replykit.readers.limits import MAX_CHARACTERS, MAX_MESSAGES

HEADER = ["conversation_id", "timestamp", "role", "text", "customer_id", "membership"]
ROWS = [
    ["a", "2026-05-20T08:00:00Z", "customer", 'Où est le "colis", svp;\nmerci', "007", "none"],
    ["a", "2026-05-20T08:01:00Z", "agent", "null", "007", "none"],
    ["b", "2026-05-21T08:00:00Z", "customer", "NA", "u2", "gold"],
    ["b", "2026-05-21T08:01:00Z", "agent", "007", "u2", "gold"],
]
SHORT = "chat_id,role,text\n"


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), saved := io.BytesIO())
    return saved.getvalue()


CLEAN = table([HEADER, *ROWS])
TYPED = [[row[0], datetime.fromisoformat(row[1][:-1]), *row[2:]] for row in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";", lineterminator="\r\n"),
    "tabs.TSV": table([HEADER, *ROWS], delimiter="\t"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode.txt": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "title.csv": 'sep=,\nChats, "May\n\n' + CLEAN + ",,,,,\n  \n",
    "words.csv": table([["Chat ID ", "sentAt", "SENDER TYPE", "Message", "Customer-Id", "Membership"], *ROWS]),
    "index.csv": table([["", *HEADER, ""], *([index, *row, ""] for index, row in enumerate(ROWS))]),
    "filled-down.csv": table([[*HEADER, "n"], *([*row, 1] for row in [*ROWS, [""] * 6])]),
    "joined.csv": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "newest-first.csv": table([HEADER, *reversed(ROWS)]),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "book.xlsx": workbook(About=[["Export"]], Chats=[["May"], [], HEADER, *TYPED]),
    "book.xlsx.gz": gzip.compress(workbook(Chats=[HEADER, *ROWS])),
    "rows.parquet": parquet([dict(zip(HEADER, row, strict=True)) for row in TYPED]),
    "rows.parquet.gz": gzip.compress(parquet(RECORDS)),
    "rows.jsonl": RECORDS,
    "rows.json": RECORDS,
    "listed.json": {"messages": RECORDS},
}


def test_every_cell_is_text(desk):
    first, second = desk.read("clean.csv", CLEAN)
    assert [turn.text for turn in first.turns + second.turns] == [row[3] for row in ROWS]
    assert (first.customer_id, first.profile) == ("007", {"membership": "none"})
    assert first.turns[1].time.isoformat() == "2026-05-20T08:01:00+00:00"


@pytest.mark.parametrize("name", FORMS)
def test_each_saved_form_gives_the_same_chats(desk, name):
    assert desk.read(name, FORMS[name]) == desk.read("clean.csv", CLEAN)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    texts=st.lists(st.text("ab,;|\t\"'\n é中", min_size=1).map(lambda text: f"x{text}x"), min_size=2),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    chance=st.randoms(),
)
def test_shuffled_rows_come_back_in_order_without_notes(desk, texts, separator, encoding, chance):
    rows = [[index % 3, 1772442000 + index, "agent", text, index % 4 != 3] for index, text in enumerate(texts)]
    expected = {}
    for chat, _, _, text, public in rows:
        if public:
            expected.setdefault(str(chat), []).append(f"agent: {text}")
    chance.shuffle(rows)
    export = table([["ticket_id", "time", "role", "body", "public"], *rows], delimiter=separator)
    assert desk.said("shuffled.csv", export.encode(encoding)) == expected


@pytest.mark.parametrize(
    ("column", "shown", "hidden", "reason"),
    [
        ("public", "true", "false", "private note"),
        ("Comment Public", "WAHR", "FALSCH", "private note"),
        ("is_public", "1.0", "0.0", "private note"),
        ("visibility", "public", "Agents only", "private note"),
        ("isPrivate", "", "Yes", "private note"),
        ("Internal note?", "no", "x", "private note"),
        ("is_note", "0", "1", "private note"),
        ("message_type", "reply", "Private Note", "private note"),
        ("part_type", "comment", "note_and_reopen", "private note"),
        ("status", "waiting on internal team", "deleted", "deleted"),
        ("deleted_at", "NULL", "2026-05-20", "deleted"),
        ("is_bot", "false", "true", "from a bot"),
    ],
)
def test_marked_messages_are_dropped(desk, column, shown, hidden, reason):
    export = f"chat_id,role,text,{column}\n1,agent,Hello,{shown}\n1,agent,SECRET,{hidden}\n"
    assert desk.said("marked.csv", export) == {"1": ["agent: Hello"]}
    assert desk.report.dropped_messages == {reason: 1}


def test_the_report_accounts_for_every_row(desk):
    rows = ["1,1,Visitor,Hi,", "1,1,Visitor,Hi,", "1,2,bot,Menu,", "1,3,agent, ,", "2,4,note,SECRET,5"]
    desk.read("counted.csv", "chat_id,message_id,role,text,csat\n" + "\n".join(rows))
    assert str(desk.report).splitlines() == [
        "Kept 1 conversation with 1 turn (customer: 1).",
        "Dropped 4 messages (exported twice: 1, from a bot: 1, no text: 1, private note: 1).",
        "Dropped 1 conversation (no message left: 1).",
        "Columns not read (--profile adds one): csat.",
    ]


def test_a_later_profile_never_reaches_an_earlier_turn(desk):
    export = "chat_id,time,role,text,order_status,size,customer_notes\n"
    export += "1,1772442003,agent,c,cancelled,,SECRET\n1,1772442002,agent,b,,,\n1,1772442001,user,a,open,9,\n"
    (chat,) = desk.read("profile.csv", export, profile=("Size",))
    assert [profile["order_status"] for profile in chat.profiles()] == ["open", "open", "cancelled"]
    assert chat.turns[2].profile == {"order_status": "cancelled", "size": "9"}


def test_ties_follow_the_way_the_file_runs(desk):
    export = "chat_id,time,role,text\n"
    export += "2,2026-05-20 09:00,agent,b\n2,2026-05-20 09:00,user,a\n"
    export += "1,2026-05-20 08:01,agent,c\n1,2026-05-20 08:00,agent,b\n1,2026-05-20 08:00,user,a\n"
    assert desk.said("ties.csv", export) == {
        "1": ["customer: a", "agent: b", "agent: c"],
        "2": ["customer: a", "agent: b"],
    }


def test_turn_numbers_give_the_order(desk):
    export = "chat_id,turn,role,text\n1,10,agent,b\n1,9,user,a\n"
    assert desk.said("turns.csv", export) == {"1": ["customer: a", "agent: b"]}


def test_an_agents_user_id_is_not_the_customers(desk):
    (chat,) = desk.read("senders.csv", "chat_id,user_id,role,text\n1,a9,agent,Hi\n1,u1,user,Hello\n")
    assert chat.customer_id == "u1"


def test_options_name_other_columns_and_roles(desk):
    export = "Fall;Wer;Was;Geheim\n1;Gast;Grüß Gott;nein\n1;Ana;SECRET;ja\n1;Ben;Tag;nein\n1;Robo;Menü;nein\n"
    said = desk.said(
        "named.csv",
        export.encode("cp1252"),
        encoding="cp1252",
        columns=(("conversation", "fall"), ("role", "Wer"), ("text", "Was"), ("private", "Geheim")),
        roles=(("gast", "customer"), ("Robo", "drop"), ("*", "agent")),
    )
    assert said == {"1": ["customer: Grüß Gott", "agent: Tag"]}


def test_a_misspelt_private_column_is_refused(desk):
    assert "no column is named `secrt`" in desk.refusal("t.csv", CLEAN, columns=(("private", "secrt"),))


def test_literal_quotes(desk):
    export = 'chat_id\trole\ttext\n1\tuser\t"Hi" she said\n'
    assert "--literal-quotes" in desk.refusal("raw.tsv", export)
    assert desk.said("raw.tsv", export, literal_quotes=True) == {"1": ['customer: "Hi" she said']}


def test_two_sheets_of_messages_need_a_choice(desk):
    book = workbook(May=[HEADER, *ROWS[:2]], June=[HEADER, *ROWS[2:]])
    assert "--sheet" in desk.refusal("two.xlsx", book)
    assert list(desk.said("two.xlsx", book, sheet="june")) == ["b"]


REFUSED = {
    "empty.csv": ("", ": the file is empty"),
    "header.csv": (SHORT, ": the file holds no messages"),
    "headless.csv": ("1,agent,SECRET\n", ", line 1: found no conversation or role or text column"),
    "no-text.csv": ("Title\nchat_id,role,words\n", ", line 2: found no text column"),
    "two-texts.csv": ("chat_id,role,text,body\n", ", line 1: both `text` and `body`"),
    "latin.csv": ((SHORT + "1,user,a\n" * 2000 + "1,user,é\n").encode("cp1252"), ", line 2002: not UTF-8"),
    "bare-utf16.csv": (SHORT.encode("utf-16-le"), ", line 1: not text. If it is UTF-16"),
    "open-quote.csv": (SHORT + '1,user,"a\nb"\n1,user,"SECRET\n', ", line 4: a quote is never closed"),
    "short-row.csv": (SHORT + "1,user,a\n1,us", ", line 3: the row has 2 of 3 cells"),
    "long-row.csv": (SHORT + "1,user,Hi, SECRET\n", ", line 2: the row has 4 cells"),
    "role.csv": (SHORT + "1,Ana,SECRET\n", ", line 2: unknown role `Ana`"),
    "shifted.csv": (SHORT + "1,my card is SECRET,user\n", ", line 2: unknown role."),
    "users.csv": (SHORT + "1,Contact,a\n1,User,b\n", ": no role names an agent"),
    "no-id.csv": (SHORT + "1,user,a\n,agent,b\n", ", line 3: the message has no conversation id"),
    "row-ids.csv": ("id,role,text\n1,user,a\n2,agent,b\n", ": `id` differs on every row"),
    "rounded.csv": (SHORT + "1.23457E+11,user,a\n", ", line 2: a spreadsheet has rounded the id"),
    "blank-public.csv": ("chat_id,role,text,public\n1,agent,SECRET,\n", ", line 2: `public` is neither"),
    "odd-mark.csv": ("chat_id,role,text,staff internal\n", ", line 1: the column `staff internal` may mark"),
    "owners.csv": ("chat_id,role,text,customer_id\n1,user,a,x\n1,user,b,y\n", ", line 3: this chat has"),
    "long-line.csv": (SHORT + "x" * (MAX_CHARACTERS + 1), ", line 2: this line is over the limit"),
    "long-chat.csv": (SHORT + "1,user,a\n" * (MAX_MESSAGES + 1), ", line 10002: this chat is over the limit"),
    "long-chats.csv": (SHORT + "1,user,a\n2,user,a\n" * (MAX_MESSAGES + 1), ", line 20002: this chat is"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-9], ": the gzip file is damaged"),
    "cut.xlsx": (FORMS["book.xlsx"][:-99], ": not an xlsx workbook"),
    "cut.parquet": (FORMS["rows.parquet"][:-9], ": not a Parquet file"),
    "role.xlsx": (workbook(A=[HEADER, [], ["a", None, "Ana", "SECRET"]]), ", row 3: unknown role"),
    "chats.xls": ("", ": not a known kind of file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_place_and_the_cause(desk, name):
    content, start = REFUSED[name]
    assert desk.refusal(name, content).startswith(start)
