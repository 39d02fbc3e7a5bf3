"""Every setting, in sections. Each section is defined beside the code that it steers."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from replykit.conversations.splits import SplitSettings
from replykit.decoding.blend_settings import BlendSettings
from replykit.decoding.settings import DecodingSettings
from replykit.features.settings import FeatureSettings, MemorySettings
from replykit.issues.settings import IssueSettings
from replykit.models.settings import ModelSettings
from replykit.pretrained.settings import PretrainedSettings
from replykit.privacy.settings import PrivacySettings
from replykit.retrieval.settings import RetrievalSettings
from replykit.templates.settings import TemplateSettings
from replykit.training.settings import TrainingSettings


@dataclass(frozen=True)
class Settings:
    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    split: SplitSettings = field(default_factory=SplitSettings)
    privacy: PrivacySettings = field(default_factory=PrivacySettings)
    issues: IssueSettings = field(default_factory=IssueSettings)
    templates: TemplateSettings = field(default_factory=TemplateSettings)
    retrieval: RetrievalSettings = field(default_factory=RetrievalSettings)
    features: FeatureSettings = field(default_factory=FeatureSettings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    blend: BlendSettings = field(default_factory=BlendSettings)
    pretrained: PretrainedSettings = field(default_factory=PretrainedSettings)

    @classmethod
    def from_flat(cls, flat: dict[str, Any]) -> Settings:
        sections: dict[str, dict[str, Any]] = {}
        for key, value in flat.items():
            section, _, name = key.partition(".")
            sections.setdefault(section, {})[name] = value
        return TypeAdapter(cls).validate_python(sections)

    def flat(self) -> dict[str, Any]:
        """By the names that users write, such as `model.hidden`."""
        return {f"{section}.{key}": value for section, values in asdict(self).items() for key, value in values.items()}
