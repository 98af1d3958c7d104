"""The display names of words."""

from dialectloss.config import Config
from dialectloss.report.catalog import MessageCatalog


def format_word(config: Config, word_id: str) -> str:
    """Format an id `concept:form` as "form (concept)", or as the form alone if the concept is named after it.

    Ids have that structure only if `config.by_concept`. In any other id, a colon is the user's, such as a length mark.
    """
    if not config.by_concept:
        return word_id
    middle = len(word_id) // 2
    if word_id[middle] == ":" and word_id[:middle].casefold() == word_id[middle + 1 :].casefold():
        return word_id[middle + 1 :]
    concept, _, form = word_id.partition(":")
    return MessageCatalog(config.language)("page.aside", main=form, aside=concept) if form else word_id
