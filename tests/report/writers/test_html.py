def test_page_has_unique_ids_and_lists_subsections(page):
    assert len(page.ids) == len(set(page.ids))
    assert "Place by place" in page.text["contents"] and "The place that matters most" in page.text["contents"]
