# Topic -> key -> publication. Manuscripts cite by key, and the book's bibliography lists each topic.
Imbalance and leakage:
  batista2004:
    authors: Batista GEAPA, Prati RC, Monard MC
    title: A study of the behavior of several methods for balancing machine learning training data
    source: ACM SIGKDD Explorations Newsletter
    year: 2004
    location: 6(1):20–29
    doi: 10.1145/1007730.1007735
    note: SMOTE followed by cleaning.
  carriero2025:
    authors: Carriero A, Luijken K, de Hond A, Moons KGM, van Calster B, van Smeden M
    title: 'The harms of class imbalance corrections for machine learning based prediction models: a simulation study'
    source: Statistics in Medicine
    year: 2025
    location: 44(3–4):e10320
    doi: 10.1002/sim.10320
  chawla2002:
    authors: Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP
    title: 'SMOTE: synthetic minority over-sampling technique'
    source: Journal of Artificial Intelligence Research
    year: 2002
    location: 16:321–357
    doi: 10.1613/jair.953
  he2008:
    authors: He H, Bai Y, Garcia EA, Li S
    title: 'ADASYN: adaptive synthetic sampling approach for imbalanced learning'
    source: IEEE International Joint Conference on Neural Networks
    year: 2008
    location: 1322–1328
  kapoor2023:
    authors: Kapoor S, Narayanan A
    title: Leakage and the reproducibility crisis in machine-learning-based science
    source: Patterns
    year: 2023
    location: 4(9):100804
    doi: 10.1016/j.patter.2023.100804
  menardi2014:
    authors: Menardi G, Torelli N
    title: Training and assessing classification rules with imbalanced data
    source: Data Mining and Knowledge Discovery
    year: 2014
    location: 28(1):92–122
    doi: 10.1007/s10618-012-0295-5
    note: The method ROSE.
  ojala2010:
    authors: Ojala M, Garriga GC
    title: Permutation tests for studying classifier performance
    source: Journal of Machine Learning Research
    year: 2010
    location: 11:1833–1863
  tomek1976:
    authors: Tomek I
    title: Two modifications of CNN
    source: IEEE Transactions on Systems, Man, and Cybernetics
    year: 1976
    location: SMC-6(11):769–772
    note: Tomek links.
  goorbergh2022:
    authors: van den Goorbergh R, van Smeden M, Timmerman D, Van Calster B
    title: 'The harm of class imbalance corrections for risk prediction models: illustration and simulation using logistic
      regression'
    source: Journal of the American Medical Informatics Association
    year: 2022
    location: 29(9):1525–1534
    doi: 10.1093/jamia/ocac093
  vandewiele2021:
    authors: Vandewiele G, Dehaene I, Kovács G, et al
    title: 'Overly optimistic prediction results on imbalanced data: a case study of flaws and benefits when applying
      over-sampling'
    source: Artificial Intelligence in Medicine
    year: 2021
    location: 111:101987
    doi: 10.1016/j.artmed.2020.101987
  wilson1972:
    authors: Wilson DL
    title: Asymptotic properties of nearest neighbor rules using edited data
    source: IEEE Transactions on Systems, Man, and Cybernetics
    year: 1972
    location: SMC-2(3):408–421
    note: Edited nearest neighbours.
Prediction models:
  austin2019:
    authors: Austin PC, Steyerberg EW
    title: The Integrated Calibration Index (ICI) and related metrics for quantifying the calibration of logistic regression
      models
    source: Statistics in Medicine
    year: 2019
    location: 38(21):4051–4065
    doi: 10.1002/sim.8281
  austin2020:
    authors: Austin PC, Harrell FE, van Klaveren D
    title: Graphical calibration curves and the integrated calibration index (ICI) for survival models
    source: Statistics in Medicine
    year: 2020
    location: 39(21):2714–2742
    doi: 10.1002/sim.8570
  breiman1984:
    authors: Breiman L, Friedman JH, Olshen RA, Stone CJ
    title: Classification and Regression Trees
    source: Wadsworth
    year: 1984
  breiman2001:
    authors: Breiman L
    title: Random forests
    source: Machine Learning
    year: 2001
    location: 45(1):5–32
    doi: 10.1023/A:1010933404324
  chen2016:
    authors: Chen T, Guestrin C
    title: 'XGBoost: a scalable tree boosting system'
    source: Proceedings of the 22nd ACM SIGKDD International Conference on Knowledge Discovery and Data Mining
    year: 2016
    location: 785–794
    doi: 10.1145/2939672.2939785
  collins2024:
    authors: Collins GS, Moons KGM, Dhiman P, et al
    title: 'TRIPOD+AI statement: updated guidance for reporting clinical prediction models that use regression or machine
      learning methods'
    source: BMJ
    year: 2024
    location: 385:e078378
    doi: 10.1136/bmj-2023-078378
  cover1967:
    authors: Cover TM, Hart PE
    title: Nearest neighbor pattern classification
    source: IEEE Transactions on Information Theory
    year: 1967
    location: 13(1):21–27
  delong1988:
    authors: DeLong ER, DeLong DM, Clarke-Pearson DL
    title: 'Comparing the areas under two or more correlated receiver operating characteristic curves: a nonparametric approach'
    source: Biometrics
    year: 1988
    location: 44(3):837–845
    doi: 10.2307/2531595
  efron1993:
    authors: Efron B, Tibshirani RJ
    title: An Introduction to the Bootstrap
    source: Chapman & Hall
    year: 1993
  geurts2006:
    authors: Geurts P, Ernst D, Wehenkel L
    title: Extremely randomized trees
    source: Machine Learning
    year: 2006
    location: 63(1):3–42
  harrell1996:
    authors: Harrell FE, Lee KL, Mark DB
    title: 'Multivariable prognostic models: issues in developing models, evaluating assumptions and adequacy, and measuring
      and reducing errors'
    source: Statistics in Medicine
    year: 1996
    location: 15(4):361–387
    note: The concordance index, and the bootstrap's correction for optimism.
  harrell2015:
    authors: Harrell FE
    title: Regression Modeling Strategies
    source: 2nd ed. Springer
    year: 2015
    doi: 10.1007/978-3-319-19425-7
    note: Restricted cubic splines.
  haybittle1982:
    authors: Haybittle JL, Blamey RW, Elston CW, et al
    title: A prognostic index in primary breast cancer
    source: British Journal of Cancer
    year: 1982
    location: 45(3):361–366
    doi: 10.1038/bjc.1982.62
  lecessie1992:
    authors: le Cessie S, van Houwelingen JC
    title: Ridge estimators in logistic regression
    source: Applied Statistics
    year: 1992
    location: 41(1):191–201
    doi: 10.2307/2347628
  lundberg2017:
    authors: Lundberg SM, Lee S-I
    title: A unified approach to interpreting model predictions
    source: Advances in Neural Information Processing Systems
    year: 2017
    location: 30:4765–4774
    note: SHAP values.
  riley2023:
    authors: Riley RD, Collins GS
    title: Stability of clinical prediction models developed using statistical or machine learning methods
    source: Biometrical Journal
    year: 2023
    location: 65(8):2200302
    doi: 10.1002/bimj.202200302
  riley2021:
    authors: Riley RD, Debray TPA, Collins GS, et al
    title: Minimum sample size for external validation of a clinical prediction model with a binary outcome
    source: Statistics in Medicine
    year: 2021
    location: 40(19):4230–4251
    doi: 10.1002/sim.9025
  riley2019:
    authors: Riley RD, Snell KIE, Ensor J, et al
    title: 'Minimum sample size for developing a multivariable prediction model: part II, binary and time-to-event outcomes'
    source: Statistics in Medicine
    year: 2019
    location: 38(7):1276–1296
    doi: 10.1002/sim.7992
  steyerberg2010:
    authors: Steyerberg EW, Vickers AJ, Cook NR, et al
    title: 'Assessing the performance of prediction models: a framework for traditional and novel measures'
    source: Epidemiology
    year: 2010
    location: 21(1):128–138
    doi: 10.1097/EDE.0b013e3181c30fb2
  steyerberg2016:
    authors: Steyerberg EW, Harrell FE
    title: Prediction models need appropriate internal, internal-external, and external validation
    source: Journal of Clinical Epidemiology
    year: 2016
    location: 69:245–247
    doi: 10.1016/j.jclinepi.2015.04.005
  tibshirani1996:
    authors: Tibshirani R
    title: Regression shrinkage and selection via the lasso
    source: Journal of the Royal Statistical Society, Series B
    year: 1996
    location: 58(1):267–288
    doi: 10.1111/j.2517-6161.1996.tb02080.x
  vancalster2019:
    authors: Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW
    title: 'Calibration: the Achilles heel of predictive analytics'
    source: BMC Medicine
    year: 2019
    location: 17:230
    doi: 10.1186/s12916-019-1466-7
  vickers2006:
    authors: Vickers AJ, Elkin EB
    title: 'Decision curve analysis: a novel method for evaluating prediction models'
    source: Medical Decision Making
    year: 2006
    location: 26(6):565–574
    doi: 10.1177/0272989X06295361
  wilson1927:
    authors: Wilson EB
    title: Probable inference, the law of succession, and statistical inference
    source: Journal of the American Statistical Association
    year: 1927
    location: 22(158):209–212
    doi: 10.1080/01621459.1927.10502953
    note: The Wilson interval.
Associations:
  austin2009:
    authors: Austin PC
    title: Balance diagnostics for comparing the distribution of baseline covariates between treatment groups in propensity-score
      matched samples
    source: Statistics in Medicine
    year: 2009
    location: 28(25):3083–3107
    doi: 10.1002/sim.3697
    note: Standardised differences.
  breslow1980:
    authors: Breslow NE, Day NE
    title: 'Statistical Methods in Cancer Research. Volume I: The Analysis of Case-Control Studies'
    source: International Agency for Research on Cancer
    year: 1980
    note: Conditional logistic regression.
  firth1993:
    authors: Firth D
    title: Bias reduction of maximum likelihood estimates
    source: Biometrika
    year: 1993
    location: 80(1):27–38
    doi: 10.1093/biomet/80.1.27
  greenland1993:
    authors: Greenland S, Drescher K
    title: Maximum likelihood estimation of the attributable fraction from logistic models
    source: Biometrics
    year: 1993
    location: 49(3):865–872
  heinze2002:
    authors: Heinze G, Schemper M
    title: A solution to the problem of separation in logistic regression
    source: Statistics in Medicine
    year: 2002
    location: 21(16):2409–2419
    doi: 10.1002/sim.1047
  hernan2020:
    authors: Hernán MA, Robins JM
    title: 'Causal Inference: What If'
    source: Chapman & Hall/CRC
    year: 2020
    note: Standardisation.
  hosmer1992:
    authors: Hosmer DW, Lemeshow S
    title: Confidence interval estimation of interaction
    source: Epidemiology
    year: 1992
    location: 3(5):452–456
    doi: 10.1097/00001648-199209000-00012
    note: The relative excess risk due to interaction (RERI).
  knol2012:
    authors: Knol MJ, VanderWeele TJ
    title: Recommendations for presenting analyses of effect modification and interaction
    source: International Journal of Epidemiology
    year: 2012
    location: 41(2):514–520
    doi: 10.1093/ije/dyr218
  merlo2006:
    authors: Merlo J, Chaix B, Ohlsson H, et al
    title: 'A brief conceptual tutorial of multilevel analysis in social epidemiology: using measures of clustering in
      multilevel logistic regression to investigate contextual phenomena'
    source: Journal of Epidemiology and Community Health
    year: 2006
    location: 60(4):290–297
    doi: 10.1136/jech.2004.029454
    note: The median odds ratio.
  pinheiro1995:
    authors: Pinheiro JC, Bates DM
    title: Approximations to the log-likelihood function in the nonlinear mixed-effects model
    source: Journal of Computational and Graphical Statistics
    year: 1995
    location: 4(1):12–35
    doi: 10.1080/10618600.1995.10474663
    note: Adaptive quadrature.
  vanderweele2017:
    authors: VanderWeele TJ, Ding P
    title: 'Sensitivity analysis in observational research: introducing the E-value'
    source: Annals of Internal Medicine
    year: 2017
    location: 167(4):268–274
    doi: 10.7326/M16-2607
  vonelm2007:
    authors: von Elm E, Altman DG, Egger M, Pocock SJ, Gøtzsche PC, Vandenbroucke JP
    title: 'The Strengthening the Reporting of Observational Studies in Epidemiology (STROBE) statement: guidelines for
      reporting observational studies'
    source: Lancet
    year: 2007
    location: 370(9596):1453–1457
    doi: 10.1016/S0140-6736(07)61602-X
  westreich2013:
    authors: Westreich D, Greenland S
    title: 'The Table 2 fallacy: presenting and interpreting confounder and modifier coefficients'
    source: American Journal of Epidemiology
    year: 2013
    location: 177(4):292–298
    doi: 10.1093/aje/kws412
  zou2004:
    authors: Zou G
    title: A modified Poisson regression approach to prospective studies with binary data
    source: American Journal of Epidemiology
    year: 2004
    location: 159(7):702–706
    doi: 10.1093/aje/kwh090
Survival:
  aalen1978:
    authors: Aalen OO, Johansen S
    title: An empirical transition matrix for non-homogeneous Markov chains based on censored observations
    source: Scandinavian Journal of Statistics
    year: 1978
    location: 5(3):141–150
  austin2017:
    authors: Austin PC, Wagner P, Merlo J
    title: 'The median hazard ratio: a useful measure of variance and general contextual effects in multilevel
      survival analysis'
    source: Statistics in Medicine
    year: 2017
    location: 36(6):928–938
    doi: 10.1002/sim.7188
  blanche2013:
    authors: Blanche P, Dartigues JF, Jacqmin-Gadda H
    title: Estimating and comparing time-dependent areas under receiver operating characteristic curves for censored
      event times with competing risks
    source: Statistics in Medicine
    year: 2013
    location: 32(30):5381–5397
    doi: 10.1002/sim.5958
  cox1972:
    authors: Cox DR
    title: Regression models and life-tables
    source: Journal of the Royal Statistical Society, Series B
    year: 1972
    location: 34(2):187–220
  efron1977:
    authors: Efron B
    title: The efficiency of Cox's likelihood function for censored data
    source: Journal of the American Statistical Association
    year: 1977
    location: 72:557–565
  fine1999:
    authors: Fine JP, Gray RJ
    title: A proportional hazards model for the subdistribution of a competing risk
    source: Journal of the American Statistical Association
    year: 1999
    location: 94(446):496–509
    doi: 10.1080/01621459.1999.10474144
  graf1999:
    authors: Graf E, Schmoor C, Sauerbrei W, Schumacher M
    title: Assessment and comparison of prognostic classification schemes for survival data
    source: Statistics in Medicine
    year: 1999
    location: 18(17–18):2529–2545
    note: The Brier score under censoring.
  grambsch1994:
    authors: Grambsch PM, Therneau TM
    title: Proportional hazards tests and diagnostics based on weighted residuals
    source: Biometrika
    year: 1994
    location: 81(3):515–526
    doi: 10.1093/biomet/81.3.515
  gray1988:
    authors: Gray RJ
    title: A class of K-sample tests for comparing the cumulative incidence of a competing risk
    source: Annals of Statistics
    year: 1988
    location: 16(3):1141–1154
    doi: 10.1214/aos/1176350951
  ishwaran2008:
    authors: Ishwaran H, Kogalur UB, Blackstone EH, Lauer MS
    title: Random survival forests
    source: Annals of Applied Statistics
    year: 2008
    location: 2(3):841–860
    doi: 10.1214/08-AOAS169
  kaplan1958:
    authors: Kaplan EL, Meier P
    title: Nonparametric estimation from incomplete observations
    source: Journal of the American Statistical Association
    year: 1958
    location: 53(282):457–481
    doi: 10.1080/01621459.1958.10501452
  mantel1966:
    authors: Mantel N
    title: Evaluation of survival data and two new rank order statistics arising in its consideration
    source: Cancer Chemotherapy Reports
    year: 1966
    location: 50(3):163–170
    note: The log-rank test.
  putter2007:
    authors: Putter H, Fiocco M, Geskus RB
    title: 'Tutorial in biostatistics: competing risks and multi-state models'
    source: Statistics in Medicine
    year: 2007
    location: 26(11):2389–2430
    doi: 10.1002/sim.2712
  schemper1996:
    authors: Schemper M, Smith TL
    title: A note on quantifying follow-up in studies of failure time
    source: Controlled Clinical Trials
    year: 1996
    location: 17(4):343–346
    doi: 10.1016/0197-2456(96)00075-X
    note: The reverse Kaplan-Meier method.
  therneau2000:
    authors: Therneau TM, Grambsch PM
    title: 'Modeling Survival Data: Extending the Cox Model'
    source: Springer
    year: 2000
    note: R's survival package, and frailty models.
  uno2011:
    authors: Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ
    title: On the C-statistics for evaluating overall adequacy of risk prediction procedures with censored survival data
    source: Statistics in Medicine
    year: 2011
    location: 30(10):1105–1117
    doi: 10.1002/sim.4154
Surveys:
  binder1983:
    authors: Binder DA
    title: On the variances of asymptotically normal estimators from complex surveys
    source: International Statistical Review
    year: 1983
    location: 51(3):279–292
    doi: 10.2307/1402588
  croft2023:
    authors: Croft TN, Allen CK, Zachary BW, et al
    title: Guide to DHS Statistics
    source: 'Rockville, Maryland: ICF'
    year: 2023
  higgins2002:
    authors: Higgins JPT, Thompson SG
    title: Quantifying heterogeneity in a meta-analysis
    source: Statistics in Medicine
    year: 2002
    location: 21(11):1539–1558
    doi: 10.1002/sim.1186
  knapp2003:
    authors: Knapp G, Hartung J
    title: Improved tests for a random effects meta-regression with a single covariate
    source: Statistics in Medicine
    year: 2003
    location: 22(17):2693–2710
    doi: 10.1002/sim.1482
  lumley2004:
    authors: Lumley T
    title: Analysis of complex survey samples
    source: Journal of Statistical Software
    year: 2004
    location: 9(8):1–19
    doi: 10.18637/jss.v009.i08
    note: R's survey package.
  mackenbach1997:
    authors: Mackenbach JP, Kunst AE
    title: 'Measuring the magnitude of socio-economic inequalities in health: an overview of available measures
      illustrated with two examples from Europe'
    source: Social Science & Medicine
    year: 1997
    location: 44(6):757–771
    doi: 10.1016/S0277-9536(96)00073-1
    note: The slope and relative indices of inequality.
  odonnell2008:
    authors: O'Donnell O, van Doorslaer E, Wagstaff A, Lindelow M
    title: 'Analyzing Health Equity Using Household Survey Data: A Guide to Techniques and Their Implementation'
    source: World Bank
    year: 2008
    note: The concentration index.
  paule1982:
    authors: Paule RC, Mandel J
    title: Consensus values and weighting factors
    source: Journal of Research of the National Bureau of Standards
    year: 1982
    location: 87(5):377–385
    doi: 10.6028/jres.087.022
  rao1984:
    authors: Rao JNK, Scott AJ
    title: On chi-squared tests for multiway contingency tables with cell proportions estimated from survey data
    source: Annals of Statistics
    year: 1984
    location: 12(1):46–60
    doi: 10.1214/aos/1176346391
  rao1988:
    authors: Rao JNK, Wu CFJ
    title: Resampling inference with complex survey data
    source: Journal of the American Statistical Association
    year: 1988
    location: 83(401):231–241
    doi: 10.1080/01621459.1988.10478591
  who2006:
    authors: WHO Multicentre Growth Reference Study Group
    title: WHO Child Growth Standards based on length/height, weight and age
    source: Acta Paediatrica Supplement
    year: 2006
    location: 450:76–85
    doi: 10.1111/j.1651-2227.2006.tb02378.x
Missing data and preprocessing:
  barnard1999:
    authors: Barnard J, Rubin DB
    title: Small-sample degrees of freedom with multiple imputation
    source: Biometrika
    year: 1999
    location: 86:948–955
  bartlett2015:
    authors: Bartlett JW, Seaman SR, White IR, Carpenter JR
    title: 'Multiple imputation of covariates by fully conditional specification: accommodating the substantive model'
    source: Statistical Methods in Medical Research
    year: 2015
    location: 24(4):462–487
    doi: 10.1177/0962280214521348
  genolini2015:
    authors: Genolini C, Alacoque X, Sentenac M, Arnaud C
    title: 'kml and kml3d: R packages to cluster longitudinal data'
    source: Journal of Statistical Software
    year: 2015
    location: 65(4):1–34
    doi: 10.18637/jss.v065.i04
  kuhn2008:
    authors: Kuhn M
    title: Building predictive models in R using the caret package
    source: Journal of Statistical Software
    year: 2008
    location: 28(5):1–26
    doi: 10.18637/jss.v028.i05
  rubin1987:
    authors: Rubin DB
    title: Multiple Imputation for Nonresponse in Surveys
    source: Wiley
    year: 1987
    doi: 10.1002/9780470316696
  stekhoven2012:
    authors: Stekhoven DJ, Bühlmann P
    title: 'MissForest: non-parametric missing value imputation for mixed-type data'
    source: Bioinformatics
    year: 2012
    location: 28(1):112–118
    doi: 10.1093/bioinformatics/btr597
  vanbuuren2011:
    authors: van Buuren S, Groothuis-Oudshoorn K
    title: 'mice: multivariate imputation by chained equations in R'
    source: Journal of Statistical Software
    year: 2011
    location: 45(3):1–67
    doi: 10.18637/jss.v045.i03
  white2011:
    authors: White IR, Royston P, Wood AM
    title: 'Multiple imputation using chained equations: issues and guidance for practice'
    source: Statistics in Medicine
    year: 2011
    location: 30(4):377–399
    doi: 10.1002/sim.4067
Software:
  davidsonpilon2019:
    authors: Davidson-Pilon C
    title: 'lifelines: survival analysis in Python'
    source: Journal of Open Source Software
    year: 2019
    location: 4(40):1317
    doi: 10.21105/joss.01317
  lemaitre2017:
    authors: Lemaître G, Nogueira F, Aridas CK
    title: 'Imbalanced-learn: a Python toolbox to tackle the curse of imbalanced datasets in machine learning'
    source: Journal of Machine Learning Research
    year: 2017
    location: 18(17):1–5
  pedregosa2011:
    authors: Pedregosa F, Varoquaux G, Gramfort A, et al
    title: 'Scikit-learn: machine learning in Python'
    source: Journal of Machine Learning Research
    year: 2011
    location: 12:2825–2830
  polsterl2020:
    authors: Pölsterl S
    title: 'scikit-survival: a library for time-to-event analysis built on top of scikit-learn'
    source: Journal of Machine Learning Research
    year: 2020
    location: 21(212):1–6
  viechtbauer2010:
    authors: Viechtbauer W
    title: Conducting meta-analyses in R with the metafor package
    source: Journal of Statistical Software
    year: 2010
    location: 36(3):1–48
    doi: 10.18637/jss.v036.i03
