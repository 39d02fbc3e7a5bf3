from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

FORMS = (
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%d %H:%M:%S UTC",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%b %d, %Y %I:%M:%S %p",
    "%a, %d %b %Y %H:%M:%S GMT",
)


def export(*times):
    return "chat_id,role,text,time\n" + "".join(f'{n},user,a,"{time}"\n' for n, time in enumerate(times))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)), st.sampled_from(FORMS))
def test_a_written_time_is_read_back(desk, moment, form):
    times = [moment.replace(microsecond=0), datetime(2026, 5, 20, tzinfo=UTC)]
    chats = desk.read("times.csv", export(*(time.strftime(form) for time in times)))
    assert [chat.turns[0].time for chat in chats] == times


@pytest.mark.parametrize(
    "text",
    ["1772442000", "1772442000000", "1772442000.0", "2026-03-02T14:30+05:30", "2 Mar 2026 10:00 GMT+1"],
)
def test_epochs_and_zones(desk, text):
    assert desk.read("times.csv", export(text))[0].turns[0].time == datetime(2026, 3, 2, 9, tzinfo=UTC)


def test_a_date_column_joins_a_time_column(desk):
    (chat,) = desk.read("times.csv", "chat_id,role,text,date,time\n1,user,a,20/05/2026,9:05 PM\n")
    assert chat.turns[0].time == datetime(2026, 5, 20, 21, 5, tzinfo=UTC)


def test_an_ambiguous_date_needs_the_option(desk):
    assert "--date-order" in desk.refusal("times.csv", export("02/03/2026 09:00"))
    (chat,) = desk.read("times.csv", export("02/03/2026 09:00"), date_order="month-first")
    assert chat.turns[0].time.month == 2


def test_both_orders_in_one_file_are_refused(desk):
    refusal = desk.refusal("times.csv", export("13/03/2026", "03/14/2026"))
    assert refusal == ", line 3: this date is month-first, but the one on line 2 is day-first."


@pytest.mark.parametrize("text", ["09:00", "March 2", "46083.375", "2 Mar 2026 09:00 CST", "SECRET", "2026-02-30"])
def test_an_incomplete_time_is_refused(desk, text):
    assert desk.refusal("times.csv", export(text)).startswith(", line 2: the time is not")
