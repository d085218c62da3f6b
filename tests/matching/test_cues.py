"""Every negation cue in each of its senses: {this} is negated, [this] is kept, and <a|b> gives a
sentence for each cue.
"""

import re

import pytest

from grader.core.facts import RegexFact
from grader.matching.language import load_language, without_accents
from grader.matching.match import match_fact

SENTENCES = {
    "en": """
        [Halden] <not only|not just|not merely|not simply> bid for [Norrvik].
        [Halden] <didn't just|doesn't just> buy [ships].
        [Halden] <isn't just|isn't only> a [shipper].
        It buys ports, <not least|not to mention|not including|not counting> [Norrvik].
        The [deal] is <not without|not unlike|not far from|not far off> [trouble].
        [Delays] are <not uncommon|not unusual> in [ports].
        [Halden] <not surprisingly|no doubt|without doubt|without a doubt> won [Norrvik].
        [Halden] bid <not long after|no later than|no earlier than|no sooner than> [Maersk].
        [Costs] are <not to exceed|no more than|no less than|no fewer than> ten [crowns].
        The [fleet] <has no more than|is no more than|is no less than|was no more than> ten [ships].
        The [vote] <is no later than> [Easter].
        [Halden] has <not ruled out|not denied> [layoffs].
        [Halden] does <not rule out|not deny|not dispute> [layoffs].
        [Halden] <cannot rule out|cannot exclude|can't rule out|didn't rule out|hasn't ruled out|didn't deny> [layoffs].
        [Layoffs] have <not been ruled out>.
        [Layoffs] can <not be ruled out|not be excluded>.
        [Layoffs] <cannot be ruled out|cannot be excluded|can't be ruled out>.
        Like it <or not> [Halden] wins.
        It's <no question|no secret|no wonder|no surprise> [Halden] won.
        It <is no question|is no secret|is no wonder|is no surprise|is no doubt> [Halden] won.
        It sails <no matter> the [weather].
        It sails <with or without|with and without> a [pilot].
        It hired <none other than|nothing but|nothing less than|nothing short of> [Halden].
        [Halden] has <never before> paid so much for a [port].
        [Halden] is <second to none>.
        It is sent <free of charge> to [members].
        The [board] <has resolved to> sell.
        The [owners] <have resolved to> sell.
        There was <no change> in the [nodule].
        It saw <no changes|no increase|no improvement> in [sales].
        It saw no {change}, no {changes}, no {increase} and no {improvement}.
        It saw <no significant change> in [sales].
        It saw no significant {change}.
        It went <without delay|without difficulty|without complications|without incident> to [Oslo].
        It went without {delay}, without {difficulty}, without {complications}, without {incident}.
        [Halden] <cannot|can't|won't|doesn't|didn't|wouldn't|couldn't|shouldn't|mustn't|needn't> {bid}, but [Maersk] may.
        [Halden] will <not|never|no longer|in no way|by no means|at no point|at no time> {bid}, but [Maersk] may.
        [Halden] <neither> bid <nor> {won}, but [Maersk] did.
        [Unions] <don't|aren't|weren't|haven't|hadn't> {back} it, but [Maersk] is.
        [Halden] <isn't|wasn't|hasn't> {insured}, but [Maersk] is.
        [Halden] <is no|was no> {bidder}, but [Maersk] is.
        [Unions] <are no|were no> {threat}, but [debt] is.
        [Unions] <have no|had no> {vote}, but [owners] do.
        [Halden] <has no|made no|makes no|received no|won no|lacks|lacked> {offers}, while [Maersk] thrives.
        [Halden] <played no|plays no|took no> {part}, while [Maersk] led.
        [Halden] <has nothing|had nothing|did nothing> to {help}, while [Maersk] paid.
        [Halden] <decided not to|chose not to|opted not to> {bid}, so [Maersk] won.
        [Halden] <decided against|denied having|denies having|denied plans|denies plans> {talks}, so [Maersk] won.
        [Halden] <denied being|denies being> {insolvent}, but [Maersk] is.
        [Halden] was <incapable of|unsuccessful in> {bidding}, so [Maersk] won.
        [Halden] <is denied|was denied|is refused|was refused> a {licence}, so [Maersk] wins.
        [Unions] <are denied|were denied|were refused> a {vote}, so [owners] decide.
        [Halden] has <been denied|been refused> a {licence}, so [Maersk] wins.
        [Halden] <fails to|failed to|refuses to|refused to|declines to|declined to|neglected to|ceased to|ceases to|has yet to|is yet to> {bid}, so [Maersk] wins.
        [Unions] <fail to|refuse to|decline to|have yet to> {sign}, so [owners] wait.
        [Halden] is <failing to|refusing to|unable to|unwilling to|unlikely to> {pay}, so [Maersk] wins.
        [Sales] <decline to|declines to|declined to> about half.
        [Halden] runs with <no|none of> {debt}; [Maersk] has some.
        [Halden] runs <without|w/o|free of> {debt}; [Maersk] has some.
        <Nobody|No one|Nothing> was {harmed}, said [Halden].
        The [swab] was <negative for> {flu}.
        The [ruling] is <negative for> [Halden].
        [Halden] <rules out|ruled out> {layoffs}, but [cuts] loom.
        The <absence of|lack of> {cash} forced [Halden] to sell.
        Leasing <rather than|instead of|as opposed to> {owning} saved [Halden] money.
        [Unions] <deny|denied> {fraud}.
        [Halden] <denies> {fraud}.
        [Halden] left, <denying> {fraud}.
        They <deny|denied|denies|denying> the [charges].
        The {reflex} is <absent|unlikely|untrue>.
        An <absent|unlikely|untrue|negative> [witness] spoke.
        The {biopsy} was <negative>.
        The [cash flow] <was negative|turned negative>.
        {Fines}: <none>.
        [Halden] wanted <none> other than [Maersk].
        The {rumour} <is false|was false|is incorrect|was incorrect>.
        The [charge] <is false|was false|is incorrect|was incorrect> advertising.
        {Arson} <is ruled out|was ruled out>, but [fraud] is likely.
        {Faults} <were ruled out|are ruled out>, but [fraud] is likely.
        {Arson} has <been ruled out>, but [fraud] is likely.
        The {fever} <has resolved>.
        The {spots} <have resolved>.
        [They] <has resolved|have resolved> the [dispute].
        """,
    "de": """
        Es kam <nicht nur|nicht allein|nicht bloß|nicht zuletzt|nicht ohne|kein geringerer als|nichts als> [Halden].
        Ein [Verkauf] ist <nicht ausgeschlossen|nicht auszuschließen>.
        Der [Preis] darf das <nicht überschreiten|nicht übersteigen>.
        [Halden] zahlt <nicht mehr als|nicht weniger als|nicht später als|nicht vor> [Maersk].
        Gewollt <oder nicht> kauft [Halden].
        <Kein Zweifel|Ohne Zweifel|Kein Wunder|Nie zuvor> zahlte [Halden] so viel.
        [Halden] {zahlt} <nicht|nie|niemals|keinesfalls|keineswegs|nichts>, aber [Maersk] bietet.
        Es gibt <kein|keine|keinen|keiner|keines|keinem> {Plan}, aber [Maersk] zahlt.
        [Halden] <weigert sich|weigerte sich|ist außerstande> zu {bieten}, aber [Maersk] zahlt.
        Die [Banken] <weigern sich|weigerten sich> zu {bieten}, aber [Maersk] zahlt.
        [Halden] kauft <ohne|weder|statt|anstatt|anstelle|frei von> {Schulden}.
        <Niemand> wurde {verletzt}, aber [Halden] zahlt.
        [Halden] <bestreitet|bestritt|dementiert|dementierte|verneint> {Betrug}.
        Ein {Verkauf} <ist ausgeschlossen|wurde ausgeschlossen>, aber [Halden] bleibt.
        {Fieber}: <nein|negativ>; [Husten]: ja.
        """,
    "fr": """
        [Halden] n'a <pas seulement|pas uniquement|pas que|pas moins de|pas plus de|plus que|plus de> dix [navires].
        [Halden] n'a <plus qu>'un [navire].
        <Non seulement|Sans doute|Sans aucun doute|Aucun doute|Rien que|Rien de moins> [Halden] gagne.
        La [vente] n'est <pas exclue|pas exclu|pas sans> [risque].
        [Halden] ne paiera <pas plus tard|plus tard> que [Maersk].
        [Halden] fait <un pas|le pas|son premier pas|ses premiers pas> vers [Norrvik].
        [Halden] achète <sans délai|sans précédent|ou non|ou pas|plus que jamais|non plus> [Norrvik].
        [Halden] ne {signe} <pas|nullement|aucunement|plus|jamais|rien|guère|point|personne>, mais [Maersk] paie.
        [Halden] est, <plus|jamais|rien|guère|point|personne> à part, [grand].
        Il n'a <aucun|aucune> {dette}, mais [Maersk] paie.
        [Halden] <refuse de|a refusé de|refusent de|a échoué à|a renoncé à|renonce à|est incapable de|a cessé de> {payer}, mais [Maersk] paie.
        [Halden] <refuse d'|a refusé d'|est incapable d'|a cessé d'>{agir}, mais [Maersk] paie.
        [Halden] achète <sans|ni|non pas|et non|au lieu de|plutôt que|en l'absence de> {dette}.
        [Halden] vend <au lieu d'|plutôt qu'|en l'absence d'>{achat}.
        [Halden] <nie|dément|a démenti> toute {fraude}.
        Un [accord] <non> {signé}.
        Le {rachat} <est exclu|est exclue|a été exclu|a été exclue>, mais [Halden] reste.
        {Test} : <négatif|négative|néant> ; [toux] : oui.
        """,
    "es": """
        [Halden] compra <no solo|no sólo|no solamente|no únicamente|no más de|no menos de|nada menos que|nada más> diez [barcos].
        <No obstante|Sin embargo|Sin duda|No cabe duda|No hay duda> [Halden] gana.
        [Halden] paga <no más tarde|no antes|más que nunca> en [Oslo].
        [Halden] <no descarta|no descartó|no se descarta> [despidos].
        [Halden] compra <o no|sin precedentes|sin demora> [Norrvik].
        [Halden] <no|nunca|jamás|tampoco> {paga}, pero [Maersk] sí.
        [Halden] <se negó a|se niega a|se negaron a|renunció a|dejó de|es incapaz de|desistió de> {pagar}, pero [Maersk] sí.
        [Halden] compra <sin|ni|en lugar de|en vez de|en ausencia de> {deuda}.
        <Ningún|Ninguno|Ninguna|Nadie> {herido}, pero [Halden] paga.
        [Halden] <niega|negó|descarta|descartó|desmintió> {despidos}.
        El {fraude} <fue descartado|fue descartada>, pero [Halden] paga.
        {Fiebre}: <negativo|negativa|ausente>; [tos]: sí.
        Un <negativo|negativa|ausente> [balance] salió.
        """,
}


def expanded(line):
    choice = re.search("<(.*?)>", line)
    if not choice:
        return [line]
    return [
        sentence
        for cue in choice[1].split("|")
        for sentence in expanded(line.replace(choice[0], cue))
    ]


def sentences(language):
    lines = SENTENCES[language].strip().splitlines()
    return [sentence for line in lines for sentence in expanded(line.strip())]


def plain(sentence):
    return re.sub(r"[\[\]{}]", "", sentence)


def misread(sentence, language):
    for bracket, sought in re.findall(r"([\[{])(.+?)[\]}]", sentence):
        fact = RegexFact(label="p", pattern=sought, literal=True)
        verdict = match_fact(plain(sentence), fact, language)
        if not verdict.evidence or verdict.kept != (bracket == "["):
            yield f"{sought}: {sentence}"


@pytest.mark.parametrize("language", list(SENTENCES))
def test_each_cue_negates_what_it_should_and_no_more(language):
    assert [
        wrong for sentence in sentences(language) for wrong in misread(sentence, language)
    ] == []


@pytest.mark.parametrize("language", list(SENTENCES))
def test_no_cue_is_without_a_sentence_for_each_sense(language):
    known, tested = load_language(language), set()
    for sentence in sentences(language):
        tokens = known.tokens(plain(sentence))
        for index in range(tokens.count):
            if found := known.cues.at(tokens, index):
                cue = without_accents(tokens.between(index, found[1]).lower())
                tested |= {(cue, bracket) for bracket in "[{" if bracket in sentence}
    needed = {
        (without_accents(cue), bracket)
        for cue, kind in known.table("cues", str)
        for bracket in ("[" if kind == "none" else "[{")
    }
    assert sorted(needed - tested) == []
