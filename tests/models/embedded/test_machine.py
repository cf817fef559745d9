import pytest

pytest.importorskip("xllamacpp", reason="needs the local extra")

from chains.models.embedded import machine
from chains.models.embedded.defaults import LEAST_BYTES
from chains.models.embedded.facts import Facts, plan_memory

VERSION_2 = {
    "own": "0::/pod/app",
    "pod/memory.max": "900",
    "pod/memory.current": "500",
    "pod/memory.stat": "anon 300\nactive_file 50\ninactive_file 150",
    "pod/app/memory.max": "max",
    "pod/app/memory.current": "500",
    "pod/app/memory.stat": "active_file 0\ninactive_file 0",
    "pod/app/cpu.max": "50000 100000",
}
VERSION_1 = {
    "own": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
    "memory/memory.limit_in_bytes": "900",
    "memory/memory.usage_in_bytes": "500",
    "memory/memory.stat": "total_active_file 50\ntotal_inactive_file 150",
    "cpu,cpuacct/cpu.cfs_quota_us": "100000",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
}
SMOLLM2 = Facts(
    parameters=1_711_376_384,
    weight_bytes=1_015_000_000,
    chat_template="t",
    control_tokens=(),
    chinese_tokens=0,
    context_tokens=8192,
    state_width=98_304,
    head_width=64,
)


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_containers_limits_count(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert (machine.free_memory(), machine.usable_cores()) == (600, 1)


def test_a_system_with_no_control_groups_has_its_own_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "absent")
    assert machine.free_memory() > 10**6 and machine.usable_cores() >= 1


def test_a_model_gives_up_context_before_it_gives_way():
    roomy, tight = (plan_memory(SMOLLM2, None, free) for free in (8 * 10**9, 2_500_000_000))
    assert (roomy.context_tokens, tight.context_tokens) == (8192, 4096)
    assert tight.total_bytes <= LEAST_BYTES < roomy.total_bytes < 4_500_000_000


@pytest.mark.parametrize(("asked", "given"), [(2000, 2000), (100_000, 8192)])
def test_a_context_that_is_asked_for_is_given_if_the_model_has_it(asked, given):
    assert plan_memory(SMOLLM2, asked, 0).context_tokens == given
