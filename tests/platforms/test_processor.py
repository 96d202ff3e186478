from numpy._core._multiarray_umath import __cpu_features__ as features

from gtlab import _core


def test_every_instruction_set_that_numpy_finds_is_used():
    """A build that finds none still renders, at a fraction of the speed."""
    expected = ["avx512"] * features["AVX512_SKX"] + ["avx2"] * features["AVX2"] + ["baseline"]
    assert list(_core.INSTRUCTION_SETS) == expected
