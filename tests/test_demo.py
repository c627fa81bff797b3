from click.testing import CliRunner

from bitvec.cli import main
from bitvec.engine import isa


def test_the_demo_reports_what_it_measured():
    output = CliRunner().invoke(main, ["demo", "--patterns", "5000"]).output
    for words in ("100.00% traced", "20 of 20", "microseconds a query", isa.current()):
        assert words in output
    assert "0.00% traced" in CliRunner().invoke(main, ["demo", "--patterns", "5000", "--damage", "1"]).output
