"""The manual's recipe for a Spark column, as it stands there, in local mode."""

import re
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PAGE = Path(__file__).resolve().parents[2] / "docs" / "integrations.md"
NAMES = ["José Müller", None, "Matyáš Dvořák", "Дмитрий Соколов", "Ann Lee", ""] * 500


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("spark"))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = sql.SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
        with builder.config(
            "spark.sql.execution.arrow.maxRecordsPerBatch", 700
        ).getOrCreate() as session:
            yield session


def after_the_recipe(spark, cells, kind, function):
    recipe = re.search(r"(?s)### Spark\n.*?```python\n(.*?)```", PAGE.read_text("utf-8"))[1]
    names = {"customers": spark.createDataFrame([*enumerate(cells)], f"id int, name {kind}")}
    exec(recipe.replace("repair_many", function), names)
    return [row.name for row in sorted(names["customers"].collect())]


def test_a_garbled_column(spark):
    cells = [name and name.encode().decode("latin-1") for name in NAMES]
    cells[:6] = NAMES[:6]
    assert after_the_recipe(spark, cells, "string", "repair_many") == NAMES


def test_a_column_of_nulls(spark):
    assert after_the_recipe(spark, [None] * 4, "string", "repair_many") == [None] * 4


def test_a_binary_column(spark):
    names = ["Дмитрий Соколов", None, "Анна Петрова", "Ann Lee"] * 500
    cells = [name and name.encode("cp1251") for name in names]
    assert after_the_recipe(spark, cells, "binary", "decode_many") == names
