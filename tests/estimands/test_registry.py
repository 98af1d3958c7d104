from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.config.responses import RESPONSE_SPECS
from dialectloss.estimands.registry import TABLE_BUILDERS
from dialectloss.model.responses.registry import RESPONSES


def test_registries_cover_every_response():
    assert RESPONSE_SPECS.keys() == RESPONSES.keys() == TABLE_BUILDERS.keys()
    assert [BUILT_IN_MODELS[spec.default_model].response for spec in RESPONSE_SPECS.values()] == list(RESPONSE_SPECS)
