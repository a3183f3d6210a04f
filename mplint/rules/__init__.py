"""One short file for each rule. A rule reads facts and yields reports."""

from mplint.rules import (
    constant_overflow,
    convert_cannot_cast,
    convert_without_dtype,
    default_float32,
    dtype_in_config,
    epsilon_underflow,
    half_range,
    half_state,
    hardcoded_float32,
    late_policy,
    loss_dtype,
    loss_scaling,
    missing_cast,
    no_half_kernel,
    output_activation_dtype,
    reduction_overflow,
    removed_policy_api,
    sublayer_policy,
    variable_dtype_in_compute,
)
from mplint.rules.report import Rule

# Where one fix mends several faults, the rule that stands first here reports them.
RULES: list[Rule] = [
    loss_dtype,
    half_range,
    convert_cannot_cast,
    sublayer_policy,
    hardcoded_float32,
    convert_without_dtype,
    default_float32,
    variable_dtype_in_compute,
    missing_cast,
    no_half_kernel,
    constant_overflow,
    epsilon_underflow,
    reduction_overflow,
    output_activation_dtype,
    half_state,
    dtype_in_config,
    loss_scaling,
    removed_policy_api,
    late_policy,
]
