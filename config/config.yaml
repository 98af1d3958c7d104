# config/README.md explains every key. After each change, check with: dialectloss validate .
format: 1

# The example is SIMULATED: no real person or place. Its true young:exposure interaction is -0.3,
# so growth really does go with more loss. Men use more dialect forms than women.
# Every name is invented. For your own data, change the title and remove `simulated`.
title: A simulated three-generation survey
simulated: true
language: en            # of the report: en or ja

# Each wave is a folder of data_raw/, which holds the files named below.
waves: [example]

# One row per settlement. The values are the names of your columns.
units:
  file: units.csv
  id: unit
  name: name
  district: district

# One row per respondent, and one column per word: 1/0, yes/no, TRUE/FALSE or ○/×.
responses:
  file: responses.csv
  id: respondent
  unit: unit
  generation: generation
  birth_year: birth_year
  covariates: [sex]             # traits to allow for, and to compare
  ignore: [native, household]   # columns that are no words
  # household: household        # adds a household effect to the count model
  # where: {native: yes}        # analyses only these respondents

# Ranges of birth years. With no birth years, give the labels in the generation column:
#   generations: {old: grandparent, middle: parent, young: student}
generations:
  old: {to: 1953}
  middle: {from: 1954, to: 1989}
  young: {from: 1990}

# Optional: one row per word. `standard` marks the forms of the standard language.
words:
  file: words.csv
  id: word
  concept: concept
  lineage: lineage
  standard: standard

# Optional: a shapefile (or a zip of one), GeoPackage or GeoJSON. For e-Stat's small areas:
#   boundaries: {files: [shiga.zip, gifu.zip], id: KEY_CODE, areas: {file: areas.csv, id: KEY_CODE, unit: unit}}
boundaries:
  files: [units.geojson]
  id: unit

loss:
  definition: repertoire        # or usage

exposure:
  growth: [pop_1995, pop_2015]  # two columns of units: the start, then the end

covariates: [area_km2, elevation_m, built_share]

robustness:
  # Each subset is refitted as a check.
  subsets:
    natives: {native: yes}

# A model of your own, as a formula; config/models.md has more:
# models: {by_area: {response: answers, add: "young * log(area_km2)"}}

# These are the defaults:
# seed: 1
# sampler: {chains: 4, warmup: 2000, draws: 2000, adapt_delta: 0.97, max_treedepth: 12}
