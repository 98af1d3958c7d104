"""The usual names of columns and labels, by role."""

import re
import unicodedata

# Alternatives in Latin and Cyrillic script must match whole words of a name. Those in CJK script match anywhere.
ROLE_PATTERNS = {
    "id": r"id|no|nr|number|person|respondent|speaker|informant|participant|subject|responseid|番号|話者|回答者",
    "unit": (
        r"unit|village|place|settlement|town|city|locality|location|site|residence|community|municipality|hamlet"
        r"|parish|county|canton|area|region|ort|dorf|lugar|pueblo|село|集落|地点|地区|地域|居住地|村|町"
    ),
    "generation": r"generation|gen|age ?group|age ?band|cohort|поколение|世代|年代|年齢層|年層",
    "birth_year": r"born|birth|birthyear|birthdate|yob|dob|geburtsjahr|nacimiento|рождения|生年|出生年|生まれ",
    "age": r"age|alter|âge|edad|возраст|年齢|年令|年龄",
    "year": r"year|jahr|年",
    "native": r"native|local|born here|生え抜き|はえぬき|地元",
    "covariate": (
        r"sex|gender|male|female|education|schooling|occupation|class|bilingual|geschlecht|sexe|sexo|пол"
        r"|性別|性别|男女|学歴|職業"
    ),
    "note": r"notes?|comments?|remarks?|memo|interviewer|fieldworker|date|備考|メモ|調査者|調査員",
    "word": r"word|form|variant|variable|item|lexeme|語形|単語|語彙|方言形|項目",
    "concept": r"concept|meaning|gloss|概念|意味|語義",
    "lineage": r"lineage|origin|系統",
    "standard": r"standard|標準語|共通語",
    "code": r"code|コード",
    "answer": r"answer|response|used?|uses|value|回答|使用",
    "not_used": r"not used|unused|non ?users?|不使用",
    "used": r"used?|users?|yes|使用",
    "asked": r"asked|total|n|trials|回答者数|人数",
    "name": r"name|nom|nombre|名",
    "district": r"district|cluster|region|valley|province|prefecture|county|bezirk|kreis|район|学区|校区|郡",
    "longitude": r"lon|long|lng|longitude|経度",
    "latitude": r"lat|latitude|緯度",
    "population": r"pop|population|census|inhabitants|residents|einwohner|habitants|habitantes|население|人口",
    "loss": r"loss|lost|change|喪失|衰退",
    "old": r"old|older|oldest|elders?|elderly|seniors?|grand\w+|alt|祖父|祖母|老年|高年|高齢",
    "middle": r"middle|mid|parents?|father|mother|mittel|^父|^母|^親|中年|壮年",
    "young": (
        r"young|younger|youngest|youth|students?|pupils?|child|children|teens?|teenagers?|grandchild(ren)?|jung"
        r"|若年|若者|青年|少年|学生|生徒|高校生|孫|^子"
    ),
}
WORD_CHARACTER = "[a-zà-ÿа-я]"
ROLE_REGEXES = {
    role: re.compile(rf"(?<!{WORD_CHARACTER})(?:{pattern})(?!{WORD_CHARACTER})")
    for role, pattern in ROLE_PATTERNS.items()
}


def suggests_role(name: str, role: str) -> bool:
    """Return whether `name`, a column title or a label, contains a usual name for `role`, a key of ROLE_PATTERNS."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", unicodedata.normalize("NFKC", name))
    return bool(ROLE_REGEXES[role].search(words.casefold()))
