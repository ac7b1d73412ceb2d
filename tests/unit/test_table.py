import pytest
from hypothesis import given
from hypothesis import strategies as st

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.config import COLUMNS, Config
from snakesweep.store.table import HEADER, read_table, read_users_table, table_lines

CLEAN = [
    Config("000", "t", "b", 1, 2, 3, '--name "a b" --list 1,2'),
    Config("NA", "t", "b", 4, 1, 1, ""),
]
CELLS = [list(COLUMNS)] + [[str(cell) for cell in config[:7]] for config in CLEAN]


def joined(rows, separator="\t", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def quoted(rows):
    return [['"' + cell.replace('"', '""') + '"' for cell in row] for row in rows]


def read(tmp_path, content):
    path = tmp_path / "configs.tsv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_users_table(path, Config(""))


FORMS = {
    "clean": joined(CELLS),
    "bom": "\ufeff" + joined(CELLS),
    "crlf": joined(CELLS, end="\r\n"),
    "cr": joined(CELLS, end="\r"),
    "no last newline": joined(CELLS)[:-1],
    "upper-case header": joined([[name.upper() for name in COLUMNS], *CELLS[1:]]),
    "reordered": joined([row[::-1] for row in CELLS]),
    "extra columns": joined([["x", *row, "note"] for row in CELLS]),
    "spreadsheet quoting": joined(quoted(CELLS)),
    "blank and comment lines": "\n# id and args follow\n" + joined(CELLS, end="\n\n\t\t\t\n# x\n"),
    "title": "Sweep of id, 3 March\n\n" + joined(CELLS),
    "no header": joined(CELLS[1:]),
    "commented header": "#" + joined([row[::-1] for row in CELLS]),
    "repeated header": joined([CELLS[0], CELLS[1], CELLS[0], CELLS[2]]),
    "trimmed": joined(CELLS).replace("\t\n", "\n"),
    "trailing tabs": joined(CELLS, end="\t\t\n"),
    "padded": joined(CELLS, " \t "),
    "rep 3.0": joined(CELLS).replace("\t3\t", "\t3.0\t"),
    "commas": joined(CELLS, ","),
    "quoted commas": joined(quoted(CELLS), ","),
    "semicolons": "sep=;\n" + joined(CELLS, ";"),
    "semicolons, no header": joined(CELLS[1:], ";"),
    "aligned with spaces": joined(CELLS, "   "),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(tmp_path, form):
    table = read(tmp_path, FORMS[form])
    assert [config._replace(line=0) for config in table.configs] == CLEAN
    assert table.complaints == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (HEADER, "no usable row"),
        ("just some words\n", "no usable row .*line 1"),
        (joined(CELLS).encode("utf-16"), "not UTF-8"),
        (joined(CELLS).encode("utf-16-le"), "not UTF-8"),
        (HEADER.encode() + b"0\tt\tb\t1\t1\t1\tcaf\xe9\n", "not UTF-8"),
        ("id\treps\targs\n0\t3\tx\n", "'reps'. Did you mean 'rep'"),
        ("id\trep\tflags\na\t1\t-1\nb\t1\t-9\n", "no column 'args'.*'flags'"),
        ("id\tlevel\na\t1\nb\t9\n", "no column 'args'.*'level'"),
        ("bin\targs\nb\tx\n", "no column 'id'"),
        ("id\targs\targs\n0\tx\ty\n", "twice"),
        (HEADER + "0\tt\tb\t1\t1\t1000000000\tx\n", "line 2.*limit is 10,000"),
    ],
)
def test_an_unusable_table_names_the_cause(tmp_path, content, cause):
    with pytest.raises(SweepError, match=cause):
        read(tmp_path, content)


def test_too_many_rows_are_refused_before_they_are_parsed(tmp_path):
    with pytest.raises(SweepError, match="over 1,000,000 rows"):
        read(tmp_path, "x\n" * (limits.CONFIGS + 100))


def test_bad_rows_cost_only_themselves(tmp_path):
    rows = "a\tt\tb\t0\tmany\t2.5\tfirst\na\tt\tb\t1\t1\t1\tsecond\nshort\trow\n"
    table = read(tmp_path, HEADER + rows + 'q\tt\tb\t1\t1\t1\t"open\nz\tt\tb\t1\t1\t1\tlast\n')
    assert [config[:1] + config[3:7] for config in table.configs] == [
        ("a", 1, 1, 1, "first"),
        ("q", 1, 1, 1, '"open'),
        ("z", 1, 1, 1, "last"),
    ]
    log = "\n".join(table.complaints)
    for expected in ("line 2: omp 'many'", "line 3: duplicate id 'a'", "line 4: malformed"):
        assert expected in log


cell = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\n\r\0")).map(str.strip)
count = st.integers(1, 999)


@given(
    st.lists(
        st.builds(
            Config,
            cell.filter(bool),
            cell,
            cell,
            count,
            count,
            count,
            cell,
            st.none(),
            st.just(0),
            st.just(""),
        ),
        unique_by=lambda config: config.id,
    )
)
def test_what_is_written_is_read_back(tmp_path_factory, configs):
    path = tmp_path_factory.mktemp("table") / "configs.tsv"
    path.write_text(HEADER + table_lines(configs), encoding="utf-8")
    assert [config._replace(line=0) for config in read_table(path).configs] == configs


@given(st.text(alphabet='id args,;\t\n"#1.'))
def test_any_text_gives_configs_or_a_message(tmp_path_factory, text):
    try:
        configs = read(tmp_path_factory.mktemp("table"), text).configs
    except SweepError as error:
        assert "configs.tsv" in str(error)
    else:
        assert all(config.id and config.rep >= 1 for config in configs)
