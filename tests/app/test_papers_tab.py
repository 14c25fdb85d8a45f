def test_the_papers_tab_sets_gains_side_by_side_and_draws_the_curves(open_app, built):
    visitor = open_app("evaluate", built, tab="Papers", table="prototypes-2")
    rows = visitor.app.dataframe[-1].value.set_index("model")
    # The tab opens on MRR, which is printed as .2987 over a base of .2837.
    assert rows.loc["RerankDM", "gain (printed)"] == "+0.015"
    assert any("TypeDM, fb15k-237" in chart.proto.spec for chart in visitor.app.get("plotly_chart"))
