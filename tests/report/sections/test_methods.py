import re


def test_methods_and_checklist_describe_only_what_ran(files, page):
    methods = files["paper/methods.txt"].decode()
    assert methods.count("Gabry") == 2 and "gabry2019" in files["paper/references.bib"].decode()
    assert not re.search("Kallioinen|Moran|Wagenmakers|spatial model|\x02", methods)
    assert "2 chains of 200 warm-up" in methods and "The mine2 model was a Bayesian" in methods
    states = page.get_table("checklist").set_index("Step")["State"]
    assert "In this report" in states["1E"] and "Not run" in states["5D"] and "Only the author" in states["0A"]
    assert "It is switched off in the settings." in page.text["power"] and "figure-power" not in page.ids
    assert "the settings change that test's usual limits" in page.text["answer"]
    assert re.search(r"The settings switch off the covariate and spatial models, and \d+ checks\.", page.text["answer"])
    assert "household" in page.text["table-dropped_terms"]
