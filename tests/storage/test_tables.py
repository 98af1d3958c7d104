import pandas as pd

from dialectloss.core.paths import WavePaths
from dialectloss.storage.tables import read_table, write_table


def test_table_round_trip_preserves_text(tmp_path):
    names = ["=1+1", "+x", "-2", "@a", "'quoted", "007", "NA", "<script>", "$(id)", "髙番", 'a,"b"']
    paths = WavePaths(tmp_path)
    write_table(pd.DataFrame({"unit": names, "mean": -0.5}), paths, "units")
    written = paths.get_table_path("units").read_bytes()
    assert written.startswith("\ufeffunit,mean\n'=1+1,-0.5\n'+x,-0.5\n'-2,-0.5\n'@a,".encode())
    assert read_table(paths, "units").to_dict("list") == {"unit": names, "mean": [-0.5] * len(names)}
