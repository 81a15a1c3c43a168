# SPDX-License-Identifier: GPL-2.0
"""shield-ab, given the debts that a killed trial has left."""

from shield_ab import machine, module_lock

SLICES = "slice 7 12\nslice 8 -13\n"


def test_slices_stay_owed_for_shieldctl(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "SHIELD", tmp_path)
    monkeypatch.setattr(module_lock, "DEBTS", tmp_path / "debts")
    (tmp_path / "mode").touch()
    module_lock.DEBTS.write_text(SLICES + "mode 0 observe\n")

    assert module_lock.pay_debts()
    assert (tmp_path / "mode").read_text() == "observe\n"
    assert not module_lock.pay_debts()
    assert module_lock.DEBTS.read_text() == SLICES
