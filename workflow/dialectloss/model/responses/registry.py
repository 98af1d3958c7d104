"""The row builder of each response, under the keys of `RESPONSE_SPECS`."""

from dialectloss.model.responses import age, answers, shares, words

RESPONSES = {
    "loss": shares.LOSS,
    "answers": answers.ANSWERS,
    "diversity": shares.DIVERSITY,
    "lineage_loss": shares.LINEAGE_LOSS,
    "age": age.AGE,
    "words": words.WORDS,
}
