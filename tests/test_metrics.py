import pytest

from replykit.evaluation.metrics import score


def test_saved_and_match_worked_out_by_hand():
    replies = ["Your order has shipped today, Ada.", "No problem", "One moment please"]
    shown = [["Hello", "your order has shipped"], ["That is something else entirely"], []]
    figures = score(replies, shown)
    # Of 11 words, the first suggestions save none. The second saves 4, and is within a third of 6 edits.
    assert (figures["saved@1"], figures["match@1"]) == (0, 0)
    assert figures["saved@4"] == pytest.approx(100 * 4 / 11)
    assert figures["match@4"] == pytest.approx(100 / 3)


def test_chinese_is_scored_by_character():
    assert score(["订单已经退款了"], [["订单已经退款了。"]]) == pytest.approx(
        dict.fromkeys(["saved@1", "match@1", "saved@4", "match@4", "bleu", "rouge1", "rougeL"], 100)
    )
    assert score(["订单123已退款"], [["订单123无法退款"]])["rouge1"] == pytest.approx(100 * 10 / 13)
