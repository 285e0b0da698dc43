import json
import subprocess
import sys
from pathlib import Path

FORMATS = Path(__file__).parents[1] / "corpus/formats"


def test_bags_go_to_standard_output_as_json_lines(cli):
    result = cli("convert", FORMATS / "zh/excel-gbk.csv", FORMATS / "turns/dailydialog.txt", env={"LC_ALL": "C"})
    expected = "".join((FORMATS / name / "expected.jsonl").read_text(encoding="utf-8") for name in ("zh", "turns"))
    assert (result.stdout, result.stderr) == (expected, "")


def test_standard_input_with_named_columns_and_a_skipped_row(cli):
    result = cli("convert", "-", "--columns", "post=said,response=heard", stdin="said;heard\nHi;[bold]Hey\nBye;\n")
    assert json.loads(result.stdout) == {"post": "Hi", "responses": ["[bold]Hey"]}
    assert result.stderr == "Warning: skipped 1 row with no reply, first at standard input, line 3.\n"


def test_a_missing_file_is_one_line_and_a_failure(cli, tmp_path):
    result = cli("convert", "data/train", cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (1, "", "Error: data/train: there is no such file.\n")


def test_reading_text_loads_no_heavy_library():
    script = "import sys; from latentgen.corpus.reading import read_bags; read_bags(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, FORMATS / "en/bom.csv"], text=True).split()
    assert not {"torch", "datasets", "pyarrow", "openpyxl", "huggingface_hub"} & set(loaded)
