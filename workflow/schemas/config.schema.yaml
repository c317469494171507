$schema: "https://json-schema.org/draft/2020-12/schema"
description: The settings of a neuroddx run. Every default lives here, and a protocol changes some of them.
type: object
additionalProperties: false
properties:
  subjects: {type: string, description: "The subject table."}
  bids: {type: string, description: "A BIDS folder, in place of a subject table."}
  output: {type: string, default: results, description: "The output folder."}
  label: {type: string, default: diagnosis, description: "The column to predict."}
  classes:
    type: object
    additionalProperties: false
    properties:
      control: {type: string, description: "The class that gives the centiles."}
      vascular: {type: string, description: "The class that is graded on FLAIR; the others are then graded on T1 alone."}
  protocol: {enum: [quick, standard, tong2017, lampe2022], default: standard, description: "A named set of evaluation settings."}
  max_failed_share: {type: number, minimum: 0, maximum: 1, default: 0.2, description: "The run fails when it loses more of its scans than this."}
  model: {type: string, description: "A saved model. With it, the subjects are predicted and nothing is trained."}
  atlas:
    type: object
    additionalProperties: false
    properties:
      library: {type: string, default: neuromorphometrics30, description: "`neuromorphometrics30`, `builtin` or a folder."}
      white_matter: {enum: [auto, eve, derived], default: auto, description: "The FLAIR subregions. `auto` is `eve` with the default library."}
      lampe: {type: boolean, default: false, description: "Measure Lampe's structures. The feature set `lampe` turns this on."}
  imaging:
    type: object
    additionalProperties: false
    properties:
      resolution_mm: {type: number, minimum: 1, maximum: 3, default: 1, description: "The working voxel size."}
      atlases: {type: integer, minimum: 1, maximum: 60, default: 20, description: "How many atlases or mirror images are registered to a scan."}
      stripper: {enum: [atlas, bet, robex], default: atlas, description: "What makes the brain mask."}
      orientation:
        type: string
        pattern: "^(?=.*[LR])(?=.*[AP])(?=.*[SI])[LRAPSI]{3}$"
        description: "Where the three voxel axes point, such as `LAS`, in files that record no orientation."
      timeout_minutes: {type: number, exclusiveMinimum: 0, default: 20, description: "The longest that one step of one scan may take."}
  features:
    type: object
    additionalProperties: false
    properties:
      age: {type: boolean, default: true, description: "Whether age is a feature."}
      cognitive: {type: array, items: {type: string}, uniqueItems: true, default: [], description: "Columns that only the feature set `cognitive` uses."}
  evaluation:
    type: object
    additionalProperties: false
    properties:
      repeats: {type: integer, minimum: 1, maximum: 1000, default: 3, description: "Runs of cross-validation."}
      folds: {type: integer, minimum: 2, default: 5, description: "Folds in a run; lowered to the size of the smallest class."}
      inner_folds: {type: integer, minimum: 2, default: 3, description: "Folds inside a training set, for search and calibration."}
      classifiers:
        type: array
        items: {enum: [ensemble, rusboost, svm, rf, gb, dnn, smote, mcknn]}
        minItems: 1
        uniqueItems: true
        default: [ensemble, rusboost, svm, rf, gb, dnn, smote, mcknn]
        description: "The classifiers to compare."
      selection:
        type: array
        items: {enum: [none, sparse]}
        minItems: 1
        uniqueItems: true
        default: [none, sparse]
        description: "Without sparse selection, with it, or both."
      feature_sets:
        type: array
        items: {enum: [all, tong, imaging, volumes, grading, lesions, csf, lampe, cognitive]}
        minItems: 1
        uniqueItems: true
        default: [all, tong, imaging, volumes, grading, lesions, csf, cognitive]
        description: "Every classifier runs on the first, and RUSBoost on the others."
      search_steps: {type: integer, minimum: 0, default: 10, description: "Steps of Bayesian search for `svm`, `rf` and `gb`."}
      balance_classes: {type: boolean, default: true, description: "Weight classes equally in `svm`, `rf`, `gb` and `dnn`."}
      priors:
        description: "The ensemble's class priors: `equal`, `observed`, or a number for each class."
        default: equal
        anyOf:
          - enum: [equal, observed]
          - {type: object, additionalProperties: {type: number, exclusiveMinimum: 0}}
      volumes: {enum: [adjusted, proportional, raw], default: adjusted, description: "Regress out head size and scanner, scale to head size, or leave as measured."}
      scanner_regression: {enum: [scanner, one_tesla, none], default: scanner, description: "Correct for each scanner, for 1.0 T against the rest, or not at all."}
      leave_scanner_out: {type: boolean, default: true, description: "Also test on each of the 12 largest scanners with a model that never saw it."}
      lime_per_fold: {type: integer, minimum: 0, default: 20, description: "The most test subjects that LIME explains in a fold."}
      bootstrap: {type: integer, minimum: 20, default: 500, description: "Bootstrap draws of people."}
      svm_kernel: {enum: [linear, rbf, poly, sigmoid], default: linear, description: "The kernel of `svm`."}
      forest_trees: {type: integer, minimum: 1, default: 500, description: "Trees in `rf`."}
      rusboost_rounds: {type: integer, minimum: 1, default: 500, description: "Rounds of `rusboost`."}
      rusboost_depth: {type: integer, minimum: 1, maximum: 10, default: 4, description: "The depth of its trees."}
      selection_strength: {type: number, exclusiveMinimum: 0, default: 1, description: "Higher keeps fewer features."}
      grading_l1: {type: number, minimum: 0, exclusiveMaximum: 1, default: 0.2, description: "Grading's l1 penalty, as a share of the best single correlation."}
      grading_l2: {type: number, minimum: 0.01, default: 0.3, description: "Grading's l2 penalty."}
      seed: {type: integer, minimum: 0, maximum: 1000000000, default: 0, description: "Seeds the folds and every classifier."}
  simulate:
    type: object
    additionalProperties: false
    required: [people]
    properties:
      people:
        type: object
        propertyNames: {enum: &diseases [SMC, AD, FTLD, DLB, VaD]}
        additionalProperties: {type: integer, minimum: 0}
        description: "Simulate a cohort in place of a subject table: how many of each of SMC, AD, FTLD, DLB and VaD."
      patients: {type: array, items: {enum: *diseases}, default: [], description: "The diseases of further simulated people, who get no label."}
      seed: {type: integer, default: 1, description: "Seeds the simulation."}

x-protocols:
  standard: {}
  quick:
    repeats: 1
    classifiers: [ensemble, rusboost, svm, rf, gb, dnn]
    feature_sets: [all, volumes, grading]
    search_steps: 0
    leave_scanner_out: false
    lime_per_fold: 0
  tong2017:
    repeats: 100
    folds: 10
    classifiers: [rusboost, svm, rf, smote, mcknn]
    feature_sets: [tong, imaging, volumes, grading, csf, cognitive, all]
    search_steps: 0
    balance_classes: false
    volumes: raw
    scanner_regression: one_tesla
    lime_per_fold: 0
  lampe2022:
    repeats: 10
    inner_folds: 5
    classifiers: [dnn, svm, rf, gb]
    selection: [none]
    feature_sets: [lampe]
    search_steps: 120
    balance_classes: false
    volumes: proportional
    scanner_regression: none
    lime_per_fold: 100000
