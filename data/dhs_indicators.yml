# The indicators of `compendium run dhs-indicator`. Each follows the DHS Program's own code, in the file of
# DHSProgram/DHS-Indicators-Stata that `source` names, and for phase 8 in the DHS8 folder beside that file.
#
#   label, short_label   its name in a title, and in a sentence
#   unit_name            what the denominator counts
#   recode               members (PR), women (IR) or births (KR or BR)
#   last_birth           true if, before phase 8, a women's recode has the same answers in its last-birth columns
#   denominator          who is eligible. A row for which the expression is undefined is not
#   measured             who, among those, has a valid result. The others are excluded, and counted
#   numerator            who has the outcome. If the expression is undefined, the row stays in the denominator
#   phase_8              the parts that differ from phase 8 on
#   optional             columns that a survey may lack, which are then missing in every row
#   show_answers         a column whose codes differ by country: the report lists its labels
#   show_columns         columns whose meaning differs by country: the report lists their labels
#   covariates           the default covariates, which are also the default groups for prevalence
#
# Expressions are those of `where` and `variables`. `age_in_months` is b19 where it is recorded, else v008 - b3.

indicators:
  stunting:
    label: Stunting among children under five
    short_label: stunting
    source: Chap11_NT/NT_CH_NUT.do
    <<: &anthropometry
      unit_name: children
      recode: members
      denominator:
        text: children aged 0 to 59 months who slept in the household the night before the interview
        expression: hv103 == 1 and hc1 < 60
      covariates: [age, sex, education, wealth, residence, region]
    measured: {text: a valid height-for-age z score, expression: hc70 < 9996}
    numerator:
      text: height-for-age more than two standard deviations below the median of the WHO Child Growth Standards
      expression: hc70 < -200

  wasting:
    label: Wasting among children under five
    short_label: wasting
    source: Chap11_NT/NT_CH_NUT.do
    <<: *anthropometry
    measured: {text: a valid weight-for-height z score, expression: hc72 < 9996}
    numerator:
      text: weight-for-height more than two standard deviations below the median of the WHO Child Growth Standards
      expression: hc72 < -200

  underweight:
    label: Underweight among children under five
    short_label: underweight
    source: Chap11_NT/NT_CH_NUT.do
    <<: *anthropometry
    measured: {text: a valid weight-for-age z score, expression: hc71 < 9996}
    numerator:
      text: weight-for-age more than two standard deviations below the median of the WHO Child Growth Standards
      expression: hc71 < -200

  child-anaemia:
    label: Anaemia among children aged 6 to 59 months
    short_label: anaemia
    source: Chap11_NT/NT_CH_NUT.do
    <<: *anthropometry
    denominator:
      text: children aged 6 to 59 months who slept in the household the night before the interview
      expression: hv103 == 1 and 6 <= hc1 <= 59
    measured: {text: a haemoglobin measurement, expression: "hc55 == 0 or hc57 in [1, 2, 3, 4]"}
    numerator: {text: altitude-adjusted haemoglobin below 11.0 g/dl, expression: "hc57 in [1, 2, 3]"}
    optional: [hc55]

  woman-anaemia:
    label: Anaemia among women aged 15 to 49 years
    short_label: anaemia
    source: Chap11_NT/NT_WM_NUT.do
    unit_name: women
    recode: women
    denominator:
      text: women aged 15 to 49 years in households selected for haemoglobin testing
      expression: v042 == 1 and (15 <= v012 <= 49 or is_missing(v012))
    measured: {text: a haemoglobin measurement, expression: v455 == 0}
    numerator:
      text: haemoglobin below 12.0 g/dl, or below 11.0 g/dl in pregnancy, after adjustment for altitude and smoking
      expression: v457 in [1, 2, 3]
    optional: [v012]
    covariates: [age, pregnant, parity, education, wealth, residence, region]

  modern-contraception:
    label: Modern contraceptive use among married women
    short_label: modern contraceptive use
    source: Chap07_FP/FP_USE.do
    unit_name: women
    recode: women
    denominator:
      text: women aged 15 to 49 years who were married or living with a partner
      expression: v502 == 1 and (15 <= v012 <= 49 or is_missing(v012))
    numerator: {text: current use of any modern method of contraception, expression: v313 == 3}
    optional: [v012]
    covariates: [age, living_children, education, wealth, residence, region]

  anc4:
    label: Four or more antenatal visits
    short_label: four or more antenatal visits
    source: Chap09_RH/RH_ANC.do
    unit_name: women
    recode: births
    last_birth: true
    denominator:
      text: women with a live birth in the five years before the interview
      expression: bidx == 1 and age_in_months < 60
    numerator:
      text: a report of at least four antenatal visits for the most recent live birth
      expression: 4 <= m14 <= 90
    phase_8:
      denominator:
        text: women with a live birth in the two years before the interview
        expression: coalesce(m80, bidx) == 1 and age_in_months < 24
    optional: [m80]
    covariates: &maternity [mother_age, birth_order, education, wealth, residence, region]

  facility-delivery:
    label: Delivery in a health facility
    short_label: facility delivery
    source: Chap09_RH/RH_DEL.do
    unit_name: births
    recode: births
    denominator: &five_years {text: live births in the five years before the interview, expression: age_in_months < 60}
    numerator: {text: delivery in a public or private health facility, expression: 20 <= m15 <= 39}
    phase_8:
      denominator: &two_years
        text: live births in the two years before the interview
        expression: age_in_months < 24 and (m80 in [1, 2] or is_missing(m80))
      numerator: {text: "delivery in a public, private or non-governmental health facility", expression: 20 <= m15 <= 49}
    optional: [m80]
    show_answers: m15
    covariates: *maternity

  # DHS's code leaves the cadres to each survey's report. These three are those of its phase 8 code, and give the
  # published figure for the model survey.
  skilled-attendant:
    label: Skilled attendance at birth
    short_label: skilled birth attendance
    source: Chap09_RH/RH_DEL.do
    unit_name: births
    recode: births
    denominator: *five_years
    numerator: {text: assistance at delivery by a skilled provider, expression: m3a == 1 or m3b == 1 or m3c == 1}
    phase_8: {denominator: *two_years}
    optional: [m80, m3c]
    show_columns: [m3a, m3b, m3c, m3d, m3e, m3f, m3g, m3h]
    covariates: *maternity

  basic-vaccination:
    label: Basic vaccination of children aged 12 to 23 months
    short_label: complete basic vaccination
    source: Chap10_CH/CH_VAC.do
    unit_name: children
    recode: births
    denominator: {text: living children aged 12 to 23 months, expression: b5 == 1 and 12 <= age_in_months <= 23}
    numerator:
      text: &basic_vaccines >-
        receipt of BCG, three doses of DPT-containing vaccine, three doses of oral polio vaccine (excluding the birth
        dose) and one dose of measles-containing vaccine, according to a vaccination card or the mother's report
      expression: >-
        1 <= h2 <= 3 and 1 <= h3 <= 3 and 1 <= h5 <= 3 and 1 <= h7 <= 3
        and 1 <= h4 <= 3 and 1 <= h6 <= 3 and 1 <= h8 <= 3 and 1 <= h9 <= 3
    phase_8:
      numerator:
        text: *basic_vaccines
        expression: >-
          1 <= h2 <= 3 and 1 <= h3 <= 3 and 1 <= h5 <= 3 and 1 <= h7 <= 3
          and 1 <= h4 <= 3 and 1 <= h6 <= 3 and 1 <= h8 <= 3 and (1 <= h9 <= 3 or coalesce(h9a, 0) in [1, 2, 3])
    optional: [h9a]
    covariates: [sex, birth_order, education, wealth, residence, region]

  diarrhoea:
    label: Diarrhoea among children under five
    short_label: diarrhoea
    source: Chap10_CH/CH_DIAR.do
    unit_name: children
    recode: births
    denominator: {text: living children aged 0 to 59 months, expression: b5 == 1 and age_in_months < 60}
    numerator: {text: "the mother's report of diarrhoea in the two weeks before the interview", expression: "h11 in [1, 2]"}
    covariates: [age, sex, education, wealth, residence, region]

# For each recode: what a row is, the default covariates of a user's own outcome, and the variables on offer.
# An entry is written as in dhs_variables.yml, and one with `like` changes only the given fields of that file's entry.
# A births recode is also offered all the variables of that file.
recodes:
  members:
    row_name: household members
    covariates: [wealth, residence, region]
    variables:
      age:
        label: Child's age
        column: hc1
        levels: &age_groups
          0 to 5 months: [0, 5]
          6 to 11 months: [6, 11]
          12 to 23 months: [12, 23]
          24 to 35 months: [24, 35]
          36 to 47 months: [36, 47]
          48 to 59 months: [48, 59]
      sex: {like: sex, column: hc27}
      education:
        like: education
        column: hc61
        reference: null
        not_applicable: mother not in household
      wealth: {like: wealth, column: hv270, reference: null}
      residence: {like: residence, column: hv025}
      region: {like: region, column: hv024}
      water: {like: water, column: hv201}
      toilet: {like: toilet, column: hv205}
      cooking_fuel: {like: cooking_fuel, column: hv226}
      electricity: {like: electricity, column: hv206}
  women:
    row_name: women
    covariates: [age, education, wealth, residence, region]
    variables:
      age:
        label: Age
        column: v012
        levels:
          15 to 19 years: [15, 19]
          20 to 24 years: [20, 24]
          25 to 29 years: [25, 29]
          30 to 34 years: [30, 34]
          35 to 39 years: [35, 39]
          40 to 49 years: [40, 49]
      parity: {label: Children ever born, column: v201, levels: &counts {none: [0, 0], 1 to 2: [1, 2], 3 to 4: [3, 4], 5 or more: [5, 30]}}
      living_children: {label: Number of living children, column: v218, levels: *counts}
      pregnant: {label: Pregnant, column: v213, levels: {no or unsure: [0, 0], "yes": [1, 1]}}
      marital_status:
        label: Marital status
        column: v502
        levels: {never in union: [0, 0], in union: [1, 1], formerly in union: [2, 2]}
      working: {label: Currently working, column: v714, levels: {"no": [0, 0], "yes": [1, 1]}}
      education: {like: education, label: Education, reference: null}
      wealth: {like: wealth, reference: null}
      residence: {like: residence}
      region: {like: region}
      religion: {like: religion}
      water: {like: water}
      toilet: {like: toilet}
      cooking_fuel: {like: cooking_fuel}
      electricity: {like: electricity}
  births:
    row_name: births
    covariates: *maternity
    variables:
      age: {label: Child's age, column: age_in_months, levels: *age_groups}
      birth_order: {like: birth_order, levels: {first: [1, 1], second or third: [2, 3], fourth or fifth: [4, 5], sixth or later: [6, 30]}}
      education: {like: education, reference: null}
      wealth: {like: wealth, reference: null}

# The strata of the sampling errors that DHS publishes for its model survey. Other surveys follow dhs_variables.yml.
strata:
  - {columns: [v023], surveys: [ZZ6]}
