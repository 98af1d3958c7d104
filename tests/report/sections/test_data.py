from dataclasses import replace

from dialectloss.report.metadata import NoticeRecord
from dialectloss.report.sections.data import describe_notices


def test_describe_notices_omits_those_about_model_that_did_not_run(context, given_loss_context):
    def describe(context):
        notices = [NoticeRecord(kind="no_respondent_covariate", units=[], values={"count": 3})]
        return list(
            describe_notices(replace(context, metadata=context.metadata.model_copy(update={"notices": notices})))
        )

    assert len(describe(context)) == 1 and describe(given_loss_context) == []
