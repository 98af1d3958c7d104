from dataclasses import replace

import numpy as np


def test_words_section_counts_words_by_trend(context, read_page):
    changes = context.tables["word_change"].query("n_young > 2")
    trends = ["lost"] * 2 + ["unclear"] * (len(changes) - 3) + ["gained"]
    text = read_page(replace(context, tables=context.tables | {"word_change": changes.assign(trend=trends)})).text[
        "words"
    ]
    assert (
        f"Of {len(changes)} words, 2 are clearly in decline, 1 is clearly gaining and {len(changes) - 3} show no"
        in text
    )
    assert f"The one gaining is {changes['word'].iloc[-1]}." in text


def test_words_section_ranks_words_by_share_lost(context, read_page):
    old, young = np.array([0.98, 0.04, 0.6]), np.array([0.93, 0.01, 0.3])
    shares = 100 * (1 - young / old)
    changes = context.tables["word_change"].query("n_young > 2")[:3]
    changes = changes.assign(word=["common", "rare", "halved"], old=old, young=young, change=100 * (young - old))
    changes = changes.assign(
        trend="lost", percent_lost=shares, percent_lost_lower=shares - 4, percent_lost_upper=shares + 4
    )
    page = read_page(replace(context, tables=context.tables | {"word_change": changes}))
    table = page.get_table("word_change")[["Word", "Share lost"]]
    assert table.to_numpy().tolist() == [["rare", "75%"], ["halved", "50%"], ["common", "5%"]]
    assert "are rare (from 4% to 1%), halved and common." in page.text["words"]
    assert "Only common lost a clearly smaller share than the average." in page.text["words"]


def test_word_slopes_table_shows_no_decimal_of_rounded_values(context, read_page):
    slopes = context.tables["word_slopes"].assign(points=12.7)
    page = read_page(replace(context, tables=context.tables | {"word_slopes": slopes}))
    assert set(page.get_table("word_slopes")["Points"]) == {"+13"}
