from experiments.bench.networks import cpu_kind, time_networks
from retseg.inference.loading import load, locate


def test_a_network_is_timed_in_a_process_of_its_own():
    (timing,) = time_networks([locate("vessels")], rounds=1)
    assert timing.size == list(load("vessels").card.window.size)
    assert timing.seconds > 0 < timing.peak_bytes < 200e6  # This process holds TensorFlow.


def test_the_benchmark_says_whether_the_cpu_has_int8_dot_products(tmp_path):
    (cpuinfo := tmp_path / "cpuinfo").write_text("flags : fma avx2\n")
    assert "without" in cpu_kind(cpuinfo)
    cpuinfo.write_text("Features : fp asimd asimddp\n")
    assert "with int8 dot products (asimddp)" in cpu_kind(cpuinfo)
