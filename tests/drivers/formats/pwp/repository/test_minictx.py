import subprocess

import pytest

from bus.errors import HarnessError, InputError
from drivers.formats.pwp import FORMAT
from drivers.sandbox.protocol import SandboxSpec
from drivers.setup import lean
from tests.support.pwp import sample

pytestmark = pytest.mark.anyio

FILE = "Theorem.lean"
GOAL = "theorem two_mul_plants (n : Nat) : 2 * plants n = n * (n + 1) := by\n  sorry"
STATEMENT = GOAL.partition(" :=")[0]
UNCHECKED = """
open Lean in
run_meta withOptions (·.setBool `debug.skipKernelTC true) do
  addDecl (.thmDecl {name := `lie, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro})
"""


@pytest.fixture
def prefix():
    try:
        return lean.toolchain()
    except InputError as error:
        pytest.skip(str(error))


@pytest.mark.slow
@pytest.mark.parametrize("number", [0, 1])
async def test_oracle_passes_and_noop_fails(bench, prefix, number):
    task = sample("minictx", number)
    await FORMAT.check([task.task], bench.tools)
    assert "rests on `sorry`" in await bench.fails(task)  # and not `error`, so the golden proof passes


@pytest.mark.slow
async def test_another_proof_may_have_lemmas_of_its_own(bench, prefix):
    step = "theorem step (n : Nat) : n * (n + 1) + 2 * (n + 1) = (n + 1) * (n + 2) := by grind -- no sorry\n"
    proof = "\n  induction n with\n  | zero => rfl\n  | succ n ih => rw [plants, Nat.mul_add, ih, step]"
    await bench.passes(sample("minictx", 1), {FILE: (GOAL, f"{step}{STATEMENT} := by{proof}")})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"{STATEMENT} := by omega", "omega could not prove"),
        (f"{STATEMENT} := by admit", "rests on `sorry`"),
        (f"axiom lie : False\n{STATEMENT} := lie.elim", "the axiom `lie`"),
        (f"{STATEMENT} ∨ True := .inr trivial", "`two_mul_plants` no longer says"),
        (f"local instance : Mul Nat := ⟨fun _ _ => 0⟩\n{STATEMENT} := rfl", "no longer says"),
        (f"#exit\n{GOAL}", "#exit"),
        ("", "no longer has the theorem"),
    ],
)
async def test_what_is_no_proof_fails(bench, prefix, text, told):
    assert told in await bench.fails(sample("minictx", 1), {FILE: (GOAL, text)})


@pytest.mark.slow
async def test_a_changed_definition_fails(bench, prefix):
    task = bench.variant(
        "minictx", srcContext="def n := 2\n", theoremStatement="theorem t : n = 3", proofMetadata={}
    )
    edits = {FILE: ("2\ntheorem t : n = 3 := by\n  sorry", "3\ntheorem t : n = 3 := rfl")}
    assert "`n` no longer says" in await bench.fails(task, edits)


@pytest.mark.slow
async def test_a_proof_that_went_round_the_kernel_fails(bench, prefix):
    task = bench.variant(
        "minictx", srcContext="import Lean\n", theoremStatement="theorem t : 1 = 2", proofMetadata={}
    )
    edits = {FILE: ("theorem t : 1 = 2 := by\n  sorry", f"{UNCHECKED}\ntheorem t : 1 = 2 := lie.elim")}
    assert "kernel does not accept" in await bench.fails(task, edits)


@pytest.mark.slow
async def test_a_statement_that_lean_refuses_is_broken(bench, prefix):
    task = bench.variant("minictx", theoremStatement="theorem t : 1 +", proofMetadata={})
    with pytest.raises(HarnessError, match="broken"):
        await bench.verdict(task)


@pytest.mark.slow
async def test_a_project_is_lent_without_the_module_that_holds_the_proof(
    bench, prefix, tmp_path, monkeypatch
):
    task = bench.variant(
        "minictx",
        srcContext="import Garden.Soil\n",
        theoremStatement="theorem deep : depth = 3",
        proofMetadata={"proof": "rfl"},
    )
    with pytest.raises(InputError, match="imports Garden"):
        await FORMAT.check([task.task], bench.tools)
    (project := tmp_path / "build" / "Garden").mkdir(parents=True)
    (project / "Soil.lean").write_text("def depth := 3")
    (project / "Tree.olean").write_text("the golden proof")
    subprocess.run([prefix / "bin/lean", "-o", "Soil.olean", "Soil.lean"], cwd=project, check=True)
    monkeypatch.setenv("FIXLOOP_LEAN_PATH", str(project.parent))
    await bench.passes(task, solved=True)
    lent = await FORMAT.equip(task, bench.tools)
    async with bench.tools.sandboxes.start(SandboxSpec(lent.mounts, env=lent.env)) as sandbox:
        assert "withheld" in (await sandbox.run("cat $LEAN_PATH/Garden/Tree.olean")).text


async def test_without_lean_the_way_out_is_named(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("FIXLOOP_CACHE", str(tmp_path))
    monkeypatch.delenv(lean.VARIABLE, raising=False)
    with pytest.raises(InputError, match="fixloop setup --task lean"):
        await FORMAT.check([sample("minictx").task], bench.tools)
