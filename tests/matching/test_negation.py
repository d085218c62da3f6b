"""In each sentence, [this] is kept and {this} is negated."""

import re

import pytest

from grader.core.facts import DateFact, NumberFact, RegexFact
from grader.matching.match import SourceDocument, match_fact
from grader.matching.scan import parse_number, parse_period

PHRASES = {
    "en": """
        [Halden] did not {acquire} [Norrvik].
        [Halden] didn’t acquire it.
        [Halden] **won't** bid.
        [Halden] Freight Inc. has never been a bidder.
        [Halden] will no longer bid.
        [Halden] has no plans to buy [Norrvik].
        [Halden] decided not to bid.
        [Halden] declined to bid.
        [Halden] is unable to pay.
        [Halden] is not able to pay.
        [Halden] was refused a {licence}.
        [Halden] has yet to sign.
        [Halden] not to buy Norrvik
        [Halden] Will Not Buy Norrvik
        [Halden] (a Norwegian firm) did not bid.
        [Halden] — the favourite — did not bid.
        [Halden], a shipper based in [Oslo], Norway, did not bid.
        [Halden], however, did not bid.
        [Halden]'s offer was not accepted.
        [Halden] and [Maersk] did not bid.
        [Halden], Hapag and Maersk did not bid.
        The [Bank of the North] does not lend.
        The [United Shippers] union cannot strike.
        In May, [Halden] did not bid.
        Neither [Halden] nor [Maersk] bid.
        It was not {Maersk} but [Halden] that won.
        [Halden], not {Maersk}, won [Norrvik].
        [Halden] (not {Maersk}) won.
        [Halden] and not {Maersk} won.
        [Halden] won instead of {Maersk}.
        Instead of {Maersk}, [Halden] buys the port.
        Not only [Halden] but also [Maersk] bid.
        [Halden] not only bid but won.
        [Halden], which did not comment, will acquire [Norrvik].
        [Halden] did not disclose terms but bought [Norrvik].
        [Halden] bought [Norrvik] but did not say why.
        [Halden] bought [Norrvik] and did not cut {jobs}.
        [Halden] buys [Norrvik] and [Maersk] does not object.
        [Halden] said it will not cut jobs.
        [Halden] said the [price] is not final.
        [Halden] says [Maersk] did not bid.
        [Halden] won because [Maersk] did not bid.
        [Halden] won as [Maersk] did not bid.
        [Maersk] did not bid and [Halden] won.
        [Maersk] did not bid, leaving [Halden] alone.
        [Maersk] did not bid, [Halden] did.
        [Maersk] did not bid. [Halden] did.
        Although [Maersk] did not bid, [Halden] raised its offer.
        With no rival bids, [Halden] buys [Norrvik].
        [Halden] reported no {injuries} at the [Norrvik] plant.
        [Halden] is buying [Norrvik] with no {layoffs} planned.
        No {layoffs} are planned after [Halden] takes over.
        No one was hurt and [Halden] reopened.
        [Halden]: no {layoffs} planned
        [Halden]'s chief did not comment.
        A lawyer for [Halden] did not respond.
        The firm that bought [Norrvik] did not stay.
        It did not comment on the [Norrvik] sale.
        [Halden] will not close the deal until [spring].
        If [Halden] does not close, it pays a [penalty].
        Whether or not [Halden] wins, prices rise.
        [Halden] has not ruled out [layoffs].
        [Halden] ruled out {layoffs}.
        [Halden] pleaded not {guilty}.
        The buyer, [Halden], did not sign.
        It is not true that [Halden] bought it.
        The sale cannot close without [port authority] approval.
        It won't go ahead without [consent].
        It will not borrow, and closes without {debt}.
        A deal without {debt} gives [Halden] control.
        There are no layoffs and [Halden] retains staff.
        [Halden] urges investors not to sell.
        [Halden] agreed not to cut {jobs}.
        [Halden] is {debt}-free.
        [Halden] neither bid nor won.
        Regulators did not object to [Halden]'s bid.
        The [margin] did not improve.
        No {layoffs}, strong [growth] and calm.
        [Halden] denied the [charges].
        [Halden] denies {wrongdoing}.
        [Halden] is the No. 5 [shipper].
        [Halden] is a not-for-profit [insurer].
        [Halden] backs a no-fly [zone].
        [Halden] gave to Doctors Without [Borders].
        [Halden] posted negative [growth].
        [Sales] declined to about half.
        There is no doubt that [Halden] won.
        - [Halden] buys Norrvik\\n- Not {final}\\n- [Unions] agree
        No {fever}, {chills}, night {sweats} or weight {loss}.
        Denies {cough}, blurred {vision}, {nausea}.
        No {pain} in the chest or {wheeze}.
        He does not have any {cough}, {fever} and {rash}.
        The offer is non-{binding} and un{approved}.
        The [air force] has never met a [UFO].
        The [university] cannot {sue}.
        The [university] is not allowed to sue.
        The [university] is not {liable}.
        - [UVA] cannot sue
        [Lubitz] was not considered a risk.
        Troops will not be sent to [Israel].
        Police saw no {video} from [Skyway] Flight 12.
        She denied any knowledge of a film from inside [Skyway].
        It landed without {wheels} at an airfield in [Fort Pierce].
        The {permit} was not issued.
        The {permit} for the [Norrvik] quay was refused.
        Halden said {layoffs} are not planned.
        The {strike} did not happen.
        The {deal} has not closed.
        The [board] has not closed the deal.
        Both {fever} and {rash} were not seen.
        She has a [cough] and {fever} was not found.
        No history of {COPD}.
        He does not have {COPD}.
        No asthma, {COPD} or {HIV}.
        A {DVT} was not seen.
        [Halden] secures port as [Maersk] fails to bid.
        [Halden]'s purchase of [Norrvik] will not affect {jobs}.
        No {murmurs}, {rubs}, {gallops}.
        Denies {cough} and {fever} but reports [nausea].
        She denies: {cough}, {fever}.
        He does not have {asthma}, {diabetes}, or {gout}.
        Negative for {rash}, {itching} and {swelling}, positive for [headache].
        No {rash}, {swelling}, or {bruising} was noted.
        There is no evidence of {fracture} or {dislocation}, and the [swelling] has eased.
        No {fever}, and she has a [cough].
        No {effusion}; mild [oedema].
        Mild [oedema] without {effusion}.
        The [lungs] are clear with no {wheeze}.
        No change in the [nodule].
        {Pneumonia} was ruled out.
        [Pneumonia] cannot be ruled out.
        Blood {cultures} were negative.
        {Reflux} is absent.
        The {appendix} is not seen.
        {Oedema} not present.
        {Allergies}: none.
        Her {rash} has resolved.
        The [scan] was negative for {embolism}.
        """,
    "de": """
        [Halden] hat [Norrvik] nicht übernommen.
        [Halden] übernimmt den Hafen nicht.
        [Halden] hat kein {Angebot} abgegeben.
        [Halden], das in [Oslo] sitzt, hat nie geboten.
        [Halden], das sich nicht äußerte, kauft [Norrvik].
        [Halden], nicht {Maersk}, hat gewonnen.
        Nicht {Maersk}, sondern [Halden] kauft.
        Nicht nur [Halden] hat geboten.
        [Halden] kauft Norrvik, aber der [Preis] ist nicht bekannt.
        [Halden] kauft [Norrvik] und plant keine {Entlassungen}.
        Der Verkauf kann nicht ohne [Zustimmung] erfolgen.
        [Halden] kauft Norrvik ohne {Schulden}.
        [Halden] sagte, dass [Maersk] nicht bietet.
        Die [Universität] kann nicht {klagen}.
        Der {Preis} wurde nicht gezahlt.
        Weder {Halden} noch {Maersk} boten.
        """,
    "fr": """
        [Halden] n’a pas racheté [Norrvik].
        [Halden] ne rachètera jamais le port.
        [Halden] ne l'a plus.
        [Halden] n'a fait aucune {offre}.
        [Halden], qui siège à [Oslo], n'a pas signé.
        [Halden], qui n'a pas commenté, rachète [Norrvik].
        [Halden], et non {Maersk}, a gagné.
        [Halden] n'a racheté que [Norrvik].
        [Halden] n'est pas seulement un [armateur].
        La vente ne peut pas être conclue sans [accord].
        [Halden] rachète Norrvik sans {dette}.
        [Halden] rachète Norrvik, mais le [prix] n'est pas connu.
        [Halden] est plus [grand].
        Le {contrat} n'a pas été signé.
        Aucun {licenciement} n'est prévu.
        Ni [Halden] ni [Maersk] n'ont signé.
        """,
    "es": """
        [Halden] no compró [Norrvik].
        [Halden] ya no comprará el puerto.
        [Halden], con sede en [Oslo], nunca pujó.
        [Halden] se negó a firmar.
        [Halden], que no comentó, comprará [Norrvik].
        [Halden], no {Maersk}, ganó.
        No fue {Maersk} sino [Halden].
        No solo [Halden] pujó.
        Sin embargo, [Halden] ganó.
        La venta no puede cerrarse sin [aprobación].
        [Halden] compró Norrvik sin {deuda}.
        [Halden] compró Norrvik, pero el {precio} no se reveló.
        El {contrato} no fue aprobado.
        No habrá {despidos} ni {cierres}.
        """,
}
NUMBERS = {
    "en": """
        It did not pay {$5m}.
        It will pay [$4m], not {$5m}.
        It paid not {$5m} but [$4m].
        It paid [$4m] rather than {$5m}.
        It failed to raise {$5m}.
        It did not reach the {$5m} target.
        {$5m} was never paid.
        The {$5m} price was not agreed.
        No payment of {$5m} was made.
        It costs not more than [$5m].
        It costs no less than [$5m].
        It will not pay more than [$5m].
        Costs must not exceed [$5m].
        It did not disclose terms but paid [$2bn].
        It did not disclose terms and paid [$2bn].
        The [$4.2bn] deal does not include ships.
        The deal, worth [$4.2bn], has not closed.
        Revenue of [$4.2bn] did not meet forecasts.
        Revenue declined to [$4.2bn].
        Revenue did not grow, staying at [$4.2bn].
        Revenue did not change at [$4.2bn].
        It was bought without debt for [$2bn].
        It has no debt and [$5m] in cash.
        No layoffs, [$4.2bn] price, [450] hires
        No layoffs are planned for the [450] staff.
        [450] workers were not paid.
        The price does not include [$200m] of debt.
        A fee of [$5m] is not taxable.
        [$5m] was not enough.
        A price of {$5m} was not agreed.
        It is not buying Norrvik (valued at [$4bn]).
        Her state has not changed in nearly [3 months].
        He denied hitting a [15-year]-old boy.
        It will not last {3 months}.
        They have not used or seen any video footage from Skyway Flight [9525].
        It is No. [5] in Europe.
        """,
    "de": "Es zahlt nicht {5 Mio. €}, sondern [4 Mio. €].\nEs kostet nicht mehr als [5 Euro].",
    "fr": "Il n'a pas payé {5 M€}.\nIl ne paiera pas plus de [5 M€].\nIl n'a payé que [5 M€].",
    "es": "No pagó {5 millones}.\nNo pagará más de [5 millones].",
}
DATES = {
    "en": """
        It closes no later than [30 September 2027].
        It closes not before [30 September 2027].
        It is not expected to close until [Q3 2027].
        It will not close on {30 September 2027}.
        It will not close on the {30th of September 2027}.
        It closes in [Q4 2027], not {Q3 2027}.
        {30 September 2027} is no longer the deadline.
        Unless it is not signed by [30 September 2027], it closes.
        It has not grown since [2019].
        No layoffs are planned in [2027].
        In [2027] it did not grow.
        The vote on [3 May 2027] did not pass.
        """,
    "de": "Es endet nicht am {1. März 2027}.\nEs endet nicht vor dem [1. März 2027].",
    "fr": "Il ne fermera pas avant le [1er mars 2027].\nIl ne fermera pas le {1er mars 2027}.",
    "es": "No cerrará hasta el [1 de marzo de 2027].\nNo cerrará el {1 de marzo de 2027}.",
}


def cases(table):
    for language, lines in table.items():
        for line in filter(None, map(str.strip, lines.splitlines())):
            summary = re.sub(r"[\[\]{}]", "", line).replace("\\n", "\n")
            for bracket, sought in re.findall(r"([\[{])(.+?)[\]}]", line):
                yield language, summary, sought, bracket == "["


def assert_guarded(summary, fact, language, kept):
    verdict = match_fact(summary, fact, language)
    assert verdict.kept == kept
    assert verdict.reason.startswith("negated") == (not kept)


@pytest.mark.parametrize(("language", "summary", "sought", "kept"), list(cases(PHRASES)))
def test_a_phrase_is_lost_only_where_its_clause_denies_it(language, summary, sought, kept):
    assert_guarded(summary, RegexFact(label="p", pattern=sought), language, kept)


@pytest.mark.parametrize(("language", "summary", "sought", "kept"), list(cases(NUMBERS)))
def test_a_number_is_lost_only_where_it_is_denied(language, summary, sought, kept):
    value, unit = parse_number(sought, language)
    assert_guarded(summary, NumberFact(label="n", value=value, unit=unit), language, kept)


@pytest.mark.parametrize(("language", "summary", "sought", "kept"), list(cases(DATES)))
def test_a_date_is_lost_only_where_it_is_denied(language, summary, sought, kept):
    fact = DateFact(label="d", value=parse_period(sought, language))
    assert_guarded(summary, fact, language, kept)


@pytest.mark.parametrize(
    ("summary", "pattern", "kept"),
    [
        ("There will be no layoffs.", "no (layoffs|job cuts)", True),
        ("Halden didn't bid.", "Halden did(n't| not) bid", True),
        ("It was not approved.", "(not )?approved", True),
        ("Halden will not sell.", "Halden.*not.*sell", True),
        ("Halden did not acquire Norrvik.", "Halden.*acquire", False),
        ("Halden, which did not comment, will acquire it.", "Halden.*acquire", True),
        ("Halden did not bid in May. Halden won in June.", "Halden", True),
    ],
)
def test_a_pattern_may_hold_its_own_negation(summary, pattern, kept):
    assert_guarded(summary, RegexFact(label="p", pattern=pattern), "en", kept)


@pytest.mark.parametrize(
    ("language", "summary", "reason"),
    [
        ("en", "Halden was not found.", "negated: 'was not found'"),
        ("en", "It was Maersk, not Halden.", "negated: 'not Halden'"),
        ("fr", "Maersk, et non Halden.", "negated: 'et non Halden'"),
    ],
)
def test_the_reason_quotes_the_negation(language, summary, reason):
    verdict = match_fact(summary, RegexFact(label="p", pattern="Halden"), language)
    assert verdict.reason == reason
    assert verdict.evidence == "Halden"


@pytest.mark.parametrize(
    ("document", "kept"),
    [
        ("Halden acquires Norrvik. The price is not known.", False),
        ("Halden will not acquire Norrvik.", True),
        ("Halden acquires Oslo. It never acquired Norrvik.", True),
        ("Halden walked away from Norrvik.", True),
    ],
)
@pytest.mark.parametrize("name", ["Halden", "Norrvik"])
def test_a_name_is_lost_where_the_summary_reverses_its_document(document, name, kept):
    fact, source = RegexFact(label="p", pattern=name), SourceDocument(document, "en")
    assert match_fact("Halden did not acquire Norrvik.", fact, "en", source).kept is kept


def test_the_guard_can_be_turned_off():
    fact = RegexFact(label="p", pattern="Maersk", negation=False)
    assert match_fact("Halden, not Maersk, bid.", fact).kept
