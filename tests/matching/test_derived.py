"""Figures that follow from a document. In each summary, only what is in {braces} is flagged."""

import re

import pytest

from grader.matching.unsupported import unsupported_values

ROWS = """
Six died on Monday. On Friday, six more died. => 12 died, or twelve, or {13}.
Of its 407 sites, 128 charge a fee. => 279 are free, or {280}.
It has 44 cranes and one ship. => It has {45} cranes.
It has 5 cranes and 3 ships. => It has {8} cranes.
Sales rose from $4.1m to $5.3m. => They rose $1.2m, or {$1.3m}, or {€1.2m}.
Its margin went from 10% to 14%. => It rose 4 percentage points, or {5 percentage points}.
He is 95% sure to lose. => His chance is 5%, or {6%}.
Seven out of 10 agree, and one in five left. => 70% agree and 20% left, or {30%}.
Half of voters and two-thirds of men agree. => 50% and 67% agree, or {40%}.
It grew in the third quarter of the year. => It grew {25%}.
82% agree, and 41 left. => 80% agree, or {90%}, and {40} left.
He walked for half an hour. => He walked for 30 minutes, or {40 minutes}.
He stayed for four decades. => He stayed for 40 years, or {50 years}.
She stayed for a decade, and slept for 48 hours. => 10 years, two days, or {three days}.
It orbits every five and half years. => It orbits every 5.5 years.
It fell on Monday and rose on Tuesday. => It rose one day later.
She vanished in 1988 and was found in 2023. => It took 35 years, or {36 years}.
She came in 1979. => She came in the 1970s, or the {1980}s.
She came in 1904. => She came in the 20th century, or the {19}th century.
It has 412 cranes. => It has ~400 cranes, or {400} cranes.
Morton scored, and scored again. => Morton led 2-0.
Morton won 5-0. => Morton won {4}-0.
It runs between 4 and 22 January. => It runs January 4-22, or {January 4-23}.
It runs on April 17 and 18. => It runs April 17-18, or {April 17-19}.
It is May 15, May 16 or May 19. => It is May 15, 16, 19, or {21}.
He led ( 2007 -- 11 ) . => He led in 2007-11, from 2007 to 2011, or in {2007-12}, or {2006-11}.
It lost money in 2007 and 2008. => It lost money in 2007–08.
Harlem rioted in 1964. => Harlem ’64, or ’{65}.
Two patients came in April. => Two April cases came.
A film and a song. => It names these: 1) a film; 2) a song; and 3) a book of {400} pages.
Call of 3 March 2027. We ring next Tuesday. => They ring on 9 March 2027, or on {10 March}.
Call of 3 March 2027. We ship tomorrow. => It ships on March 4, or {March 5}.
Call of 3 March 2027. We renew next year. => It renews in 2028, or {2026}.
It is due on Wednesday 3 March 2027. => It is due on {10 March 2027}.
From 29 February to 3 March 2027, or Tuesday. => It ends on 3 March 2027.
Bids close in May. It opens in June 2016. => Bids close in May 2015, or {May 2013}.
It opens in June 2016. => It opens in {June 2015}.
"""


@pytest.mark.parametrize("row", ROWS.strip().splitlines())
def test_only_a_figure_that_does_not_follow_is_flagged(row):
    document, summary = row.split(" => ")
    flagged = unsupported_values(document, re.sub("[{}]", "", summary))
    assert [passage.text for passage in flagged] == re.findall("{(.+?)}", summary)


def test_figures_far_apart_are_not_added():
    document = "It has 44 cranes." + " The port is very busy." * 10 + " It has 30 ships."
    assert [passage.text for passage in unsupported_values(document, "It has 74.")] == ["74"]


def test_a_value_is_the_same_however_it_is_written():
    summary = "It paid $731m, or $731 million, on 3 May 2027, or May 3, 2027."
    values = [passage.value for passage in unsupported_values("It paid.", summary)]
    assert values == ["731000000", "731000000", "2027-05-03", "2027-05-03"]
