# What may explain a child's death in a DHS recode. Only the variables listed here are offered to the corrected
# analysis. The test for joining the list: could this child's death have changed the answer? If so, it stays out.
#
#   column     the recode's variable, or one of three that are computed first: age_at_birth (the mother's, in years),
#              interval (b11, with 0 for a first birth) and order (bord, with twins given the first one's)
#   levels     name: [lowest code, highest code], or several such ranges. They include both ends, and must not overlap
#   reference  the level that the others are compared with, if not the first
#   range      [lowest, highest] for a measurement
#   neither    the file's own value labels are the levels
#   not_applicable  the level of the rows to which the question does not apply, so that the column is missing
#   offered    false keeps a variable out until `extra_variables` names it
#
# Where codes differ between surveys, three more fields come before `levels`. The first that applies decides:
#
#   countries  level: {country and phase, as in v000: its codes}, from Chap02_PH of DHSProgram/DHS-Indicators-Stata
#   words      level: a regular expression to look for in the file's own label, tried in the order written
#   phase_8    the levels from phase 8 on, from Dicts/Recode8.dcf of DHSProgram/CG81
#
# A code outside every range is set to missing, and the report counts it.
# Special codes differ between variables, so none is recoded by value alone.
# To add a variable for one run, give the `extra_variables` parameter its column, or an entry like these.
# To change one field of a listed variable, give only that field: {wealth: {reference: poorest}}.

variables:
  sex: {label: Sex, column: b4, levels: {girl: [2, 2], boy: [1, 1]}}
  multiple_birth: {label: Multiple birth, column: b0, levels: {single: [0, 0], twin or more: [1, 5]}}
  mother_age:
    label: Mother's age at the birth
    column: age_at_birth
    levels: {under 20: [5, 19], 20 to 34: [20, 34], 35 or over: [35, 60]}
    reference: 20 to 34
  birth_interval:
    label: Preceding birth interval
    column: interval
    levels: {24 months or more: [24, 500], under 24 months: [1, 23], first birth: [0, 0]}
  birth_order: {label: Birth order, column: order, levels: {first to third: [1, 3], fourth or later: [4, 30]}}
  education:
    label: Mother's education
    column: v106
    levels: {none: [0, 0], primary: [1, 1], secondary or higher: [2, 3]}
    reference: primary
  wealth:
    label: Household wealth
    column: v190
    levels: {poorest: [1, 1], poorer: [2, 2], middle: [3, 3], richer: [4, 4], richest: [5, 5]}
    # Nearly every region has children in the middle, so regions can be compared.
    reference: middle
  residence: {label: Residence, column: v025, levels: {rural: [2, 2], urban: [1, 1]}}

  region: {label: Region, column: v024}
  religion: {label: Religion, column: v130}
  ethnicity: {label: Ethnic group, column: v131}
  birth_month: {label: Month of birth, column: b1, range: [1, 13]}
  place_of_birth:
    label: Place of birth
    column: m15
    levels: {home or other: [[10, 19], [40, 96]], health facility: [20, 39]}
    phase_8: {home or other: [[10, 19], [50, 96]], health facility: [20, 49]}
    words: {home or other: 'on the way|en route|in transit', health facility: 'hospital|clinic|health (cent|post)'}
  mother_height:
    label: Mother's height
    column: v438
    levels: {155 cm or more: [1550, 2200], under 155 cm: [1000, 1549]}
  age_at_first_birth: {label: Mother's age at her first birth, column: v212, range: [8, 49]}
  literacy: {label: Mother's reading, column: v155, levels: {reads a sentence: [2, 2], reads part or none: [0, 1]}}
  water:
    label: Drinking water
    column: v113
    levels: {piped: [10, 19], well or borehole: [20, 39], spring or surface: [40, 49], other: [50, 96]}
    countries:
      piped: {GU6: [31], HN5: [62], HN6: [44], PH5: [72, 73], PH6: [72, 73]}
      spring or surface: {HT5: [63], UG5: [91], UG6: [81], ZW5: [81]}
      other: {YE6: [14, 15]}
    words:
      other: 'bottle|sachet|tanker|truck|\bcart\b|vendor|\brain'
      piped: 'piped|\btap\b|stand ?pipe|public fountain'
      well or borehole: 'well\b|bore ?hole|hand ?pump'
      spring or surface: 'spring|river|lake|pond|stream|\bdam\b|canal|surface'
  time_to_water:
    label: Time to fetch water
    column: v115
    # 996 is "on the premises", a real answer. Answers heap at 30, which DHS counts with the shorter times.
    levels: {30 minutes or less: [[0, 30], [996, 996]], more than 30 minutes: [31, 995]}
  toilet:
    label: Toilet
    column: v116
    levels: {pit latrine: [20, 29], flush: [10, 19], none: [30, 39], other: [40, 96]}
    countries:
      pit latrine: {AF7: [43], AO7: [42], IA5: [44], IA6: [44], IA7: [44]}
      flush: {AM6: [44], PE5: [22], PE6: [22], PH6: [51], PH7: [71]}
      none: {CO5: [22], CO7: [22], HN5: [24], HN6: [24], PE5: [24], PE6: [24], SL5: [71]}
      other: {HN5: [21, 22], HN6: [21, 22]}
    words:
      flush: '(?<!non-)(?<!non )(?<!no )(?<!without )flush|sewer|septic'
      other: 'compost|bucket|hanging'
      none: 'no (facilit|toilet|service)|bush|field|open defec'
      pit latrine: '\bpit\b|latrine|\bvip\b|dry toilet'
  electricity: {label: Electricity, column: v119, levels: {"no": [0, 0], "yes": [1, 1]}}
  radio: {label: Radio, column: v120, levels: {"no": [0, 0], "yes": [1, 1]}}
  floor: {label: Floor, column: v127, levels: {natural or rough: [10, 29], finished: [30, 39]}}
  roof: {label: Roof, column: v129, levels: {natural or rough: [10, 29], finished: [30, 39]}}
  cooking_fuel:
    label: Cooking fuel
    column: v161
    levels: {solid: [6, 11], "gas, liquid or electric": [1, 5]}
    phase_8: {solid: [9, 17], "gas, liquid or electric": [1, 8]}
    words:
      solid: 'wood|coal|lignite|straw|shrub|grass|crop|dung|biomass|pellet|briquette|sawdust|garbage|plastic'
      "gas, liquid or electric": 'electri|solar|lpg|gas\b|gasoline|kerosene|paraffin|ethanol|alcohol|diesel|petrol'
  altitude: {label: Altitude in metres, column: v040, range: [-500, 6000]}

  # Recalled after the death, and a mother who lost a baby may remember it as smaller.
  size_at_birth:
    label: Size at birth, as recalled
    column: m18
    offered: false
    levels: {average or larger: [1, 3], small: [4, 5]}

# Columns that `extra_variables` refuses unless `allow` names them too. Each entry is a regular expression.
# No such list can be complete, which is why the list above says what is in, not what is out.
follows_a_death:
  records the death or the child's present age: '[bp]([5-9]|13|16|19)|m80|p3[0-2]'
  is asked only about living children: 'h\d.*|hw.*|ml.*|m3[89]a?|v4(09|1[0-6]).*|v46[05]|v400|v469.*'
  counts the mother's children or births, this one included: 'v13[67]|v20\d|v21[89]|v22[024]|v246|v41[7-9]a?|[bp]12|.*idx.*'
  describes feeding or care that a dead child cannot receive: 'm[45]|m19a?|m2[7-9]|m3[4-6]|m54|m55.*|m7\d.*|mnb.*|mh25|v40[478]|v426'
  describes the mother after the birth, and a death changes that: 'm[6-9]|v21[3-7]|v22[5-9]|v23\d|v3.*|v40[56]|v437|v44[3-6].*|v45[3-9]|v461|v50[1-7]|v52[7-9]|v53[067]|v6.*'

# Columns that are asked only about each mother's last birth. A death shortens the interval to the next birth, so they
# are refused unless `where` selects last births.
last_births_only: 'm1[a-e]?|m2[a-n]|m1[347]|m4[2-9].*|m5[0-27].*|m6.*'

# The surveys of phases 5 and 6 whose strata are not v022, by their v000. The source is
# Intro_DHSdata_Analysis/2_SurveyDesign/Survey_strata.do of DHSProgram/DHS-Analysis-Code.
strata:
  - {columns: [v023], surveys: [AL5, AZ5, BD5, KM6, LB6, PE5, TR6]}
  - columns: [v024, v025]
    surveys: [BJ6, CD5, CG5, DR5, HT5, ID5, LS5, NM5, PH5, ST5, SZ5, TR5, UA5, UG5, UG6, ZW5]
  - {columns: [v023, v025], surveys: [HN5, JO5, ML5, NI5, NP5, NP6, PK5, PK6, RW6]}
  - {columns: [v024, v025], surveys: [KH5], until: 2006}
  - {columns: [scty, v024, v025], surveys: [LB5], until: 2007}
