"""Figures, tables, computed sentences, the manuscript and the record of results."""

from .bibliography import cite
from .checklists import show_checklist
from .development import show_sample_size, write_sample_size_answer
from .effect_text import write_effect_methods
from .effects import show_effects, show_odds_ratios
from .external import show_external_validation, write_external_methods
from .flow import show_flow
from .forest_plot import draw_forest_plot
from .formatting import format_p, join_words
from .imputation import show_imputation
from .model import show_model, write_output_methods
from .participants import show_participants
from .performance import show_performance
from .performance_text import write_performance_methods
from .record import Report
from .survival_sections import show_frailty, show_proportional_hazards
from .tables import show_table_one
from .terms import describe_outcome, get_outcome_groups, name_variable

__all__ = [
    "Report",
    "cite",
    "describe_outcome",
    "draw_forest_plot",
    "format_p",
    "get_outcome_groups",
    "join_words",
    "name_variable",
    "show_checklist",
    "show_effects",
    "show_external_validation",
    "show_flow",
    "show_frailty",
    "show_imputation",
    "show_model",
    "show_odds_ratios",
    "show_participants",
    "show_performance",
    "show_proportional_hazards",
    "show_sample_size",
    "show_table_one",
    "write_effect_methods",
    "write_external_methods",
    "write_output_methods",
    "write_performance_methods",
    "write_sample_size_answer",
]
