"""An entailment model in this process as judge. It needs no key, and takes no instructions."""

from grader.core.errors import UnusableModelError
from grader.core.request import Origin
from grader.core.verdicts import Coherence, Groundedness, Verdict
from grader.grade.judges import local_claims, local_grounding
from grader.grade.judges.entailment import Entailer
from grader.grade.judges.grounding import grade_without_model
from grader.matching.vocabulary import looks_english
from grader.models import local_runtime
from grader.models.meter import Meter

DEFAULT_MODEL = (
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
)


class LocalJudge:
    """A judge that weighs entailment with a model in this process."""

    prompt_version = "entailment-5"  # raise it when a rule or threshold changes
    temperature: float | None = 0  # nothing is sampled

    def __init__(self, name: str, meter: Meter) -> None:
        model = local_runtime.resolve(name, DEFAULT_MODEL)
        self.name = name
        self.warnings = [] if model.revision or model.is_folder else [_floating_revision(name)]
        # A folder's files can change under the same name.
        self.origin = Origin(f"local:{model.snapshot}" if model.is_folder else "local", name)
        self._entailer = Entailer(model, meter)
        self._meter = meter

    def expect_language(self, language: str) -> None:
        self._note_language(language)

    def check_claim(self, summary: str, claim: str) -> Verdict:
        self._note_language("en", summary, claim)
        return local_claims.check_claim(self._entailer, summary, claim)

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        if grade := grade_without_model(document, summary):
            return grade
        self._note_language(language, document, summary)
        return local_grounding.grade(self._entailer, document, summary, language)

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        raise UnusableModelError(
            "the local judge cannot rate coherence; name an API model as judge"
        )

    def _note_language(self, language: str, *texts: str) -> None:
        declared = language.lower().replace("_", "-").partition("-")[0]
        if declared != "en" or not all(map(looks_english, texts)):
            self._meter.warn(
                "The local judge is made for English, and its verdicts on other languages are "
                "unreliable. Name an API model as judge."
            )


def _floating_revision(name: str) -> str:
    return (
        f"The judge {name} is a floating alias: it follows the hub's latest revision. "
        f"Pin one, as in {name}@COMMIT."
    )
