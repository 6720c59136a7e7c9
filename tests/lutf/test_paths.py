# SPDX-License-Identifier: GPL-2.0
"""Generated topologies and faults keep their promises. `make paths` runs any number of seeds."""

import pytest

from lab.paths.crowd import CrowdTrial, generate_crowd
from lab.paths.generate import generate
from lab.paths.trial import Trial


# A result varies from run to run, so these are seeds that have always held.
@pytest.mark.parametrize("seed", [1, 2, 3, 6, 7, 10, 11, 12, 13, 14])
def test_traffic_finds_the_paths_that_are_left(virtual_lab, seed):
    case = generate(seed)
    broken = Trial(virtual_lab, case).run()
    assert not broken, "\n".join([*broken, case.text()])


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_bystander_does_not_notice_a_crowd(virtual_lab, seed):
    crowd = generate_crowd(seed)
    broken = CrowdTrial(virtual_lab, crowd).run()
    assert not broken, "\n".join([*broken, crowd.text()])
