website:
  sidebar:
    contents:
      - index.ipynb
      - section: Forecast
        contents:
          - 00_quickstart.ipynb
          - 01_forecast_a_file.ipynb
          - 02_holidays_and_known_columns.ipynb
          - 03_how_it_works.ipynb
          - 04_pretrained.ipynb
          - 05_accuracy.ipynb
          - 06_speed.ipynb
      - section: Plan
        contents:
          - 07_a_planners_week.ipynb
          - 08_stock_and_totals.ipynb
      - section: Study a selection procedure
        contents:
          - 09_ablation.ipynb
          - 10_classic_series.ipynb
          - 11_calibration.ipynb
      - section: The guarded search
        contents:
          - 12_guarded_search.ipynb
          - 13_guarded_panels_and_covariates.ipynb
          - 14_guarded_models.ipynb
          - 15_guarded_speed.ipynb
      - section: Run your own studies
        contents:
          - 20_datasets.ipynb
          - 21_resumable_studies.ipynb
          - 22_m4_daily_pilot.ipynb
      - section: Score
        contents:
          - 23_scoring.ipynb
          - 24_scoring_nas.ipynb
          - 25_trusted_scores.ipynb
          - 26_scoring_speed.ipynb
      - section: The project
        contents:
          - 27_differences.ipynb
          - 28_contributing.ipynb
      - section: Look-up
        contents:
          - 29_files.ipynb
          - 30_flags.ipynb
          - 31_glossary.ipynb
      - section: Reference for airas_eval
        contents:
          - { section: Reading tables, contents: 40_reading/*.ipynb }
          - { section: Reading cells, contents: 40_reading/cells/*.ipynb }
          - { section: Reading files, contents: 40_reading/files/*.ipynb }
          - { section: Metric definitions, contents: 41_metrics/*.ipynb }
          - { section: Evaluation tasks, contents: 42_tasks/*.ipynb }
          - { section: Evaluator, contents: 43_evaluator/*.ipynb }
      - section: Reference for autohybts
        contents:
          - { section: Foundation, contents: 50_foundation/*.ipynb }
          - { section: Data, contents: 51_data/*.ipynb }
          - { section: Reading, contents: 52_reading/*.ipynb }
          - { section: Reading a layout, contents: 52_reading/layout/*.ipynb }
          - { section: Reading other inputs, contents: 52_reading/inputs/*.ipynb }
          - { section: Reading series, contents: 52_reading/series/*.ipynb }
          - { section: Distributions, contents: 53_distributions/*.ipynb }
          - { section: Anchored engine, contents: 54_anchored/*.ipynb }
          - { section: Effects, contents: 54_anchored/effects/*.ipynb }
          - { section: Members, contents: 54_anchored/members/*.ipynb }
          - { section: Combining, contents: 54_anchored/combine/*.ipynb }
          - { section: Pretrained models, contents: 54_anchored/pretrained/*.ipynb }
          - { section: Guarded engine, contents: 55_guarded/*.ipynb }
          - { section: Models, contents: 55_guarded/models/*.ipynb }
          - { section: Search, contents: 55_guarded/search/*.ipynb }
          - { section: Selection, contents: 55_guarded/selection/*.ipynb }
          - { section: Experiment, contents: 55_guarded/experiment/*.ipynb }
          - { section: Planning, contents: 56_planning/*.ipynb }
          - { section: Backtests, contents: 56_planning/backtests/*.ipynb }
          - { section: Comparisons, contents: 56_planning/comparisons/*.ipynb }
          - { section: Alerts, contents: 56_planning/alerts/*.ipynb }
          - { section: Forecaster, contents: 59_forecaster/*.ipynb }
          - { section: Reporting, contents: 60_reporting/*.ipynb }
          - { section: Saving, contents: 61_saving/*.ipynb }
          - { section: Data sets, contents: 62_datasets/*.ipynb }
          - { section: Benchmarks, contents: 63_benchmarks/*.ipynb }
          - { section: Running a study, contents: 63_benchmarks/study/*.ipynb }
          - { section: Ablation, contents: 63_benchmarks/ablation/*.ipynb }
          - { section: Calibration, contents: 63_benchmarks/calibration/*.ipynb }
          - { section: Accuracy, contents: 63_benchmarks/accuracy/*.ipynb }
          - { section: Working data, contents: 63_benchmarks/working/*.ipynb }
          - { section: Command line, contents: 64_cli/*.ipynb }
