import pytest

from tests.model.line_survey import LineSurvey


@pytest.fixture
def survey():
    return LineSurvey()
