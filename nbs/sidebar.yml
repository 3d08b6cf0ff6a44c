website:
  sidebar:
    contents:
      - section: Start
        contents:
          - index.ipynb
          - 02_forecast_a_file.ipynb
          - 01_quickstart.ipynb
          - 18_scoring.ipynb
      - section: Tutorials
        contents:
          - 04_panels.ipynb
          - 05_datasets.ipynb
          - 06_covariates.ipynb
          - 07_streaming.ipynb
          - 08_own_models.ipynb
          - 10_tuning.ipynb
          - 12_saving.ipynb
          - 13_resumable_studies.ipynb
          - 19_scoring_nas.ipynb
          - 20_trusted_scores.ipynb
      - section: Studies
        contents:
          - 09_ablation.ipynb
          - 11_calibration.ipynb
          - 14_accuracy.ipynb
          - 15_speed.ipynb
          - 17_classic_series.ipynb
          - 21_scoring_speed.ipynb
          - 22_m4_daily_pilot.ipynb
      - section: Metric definitions
        contents:
          - 03_scaled_error.ipynb
          - auto: 41_metrics/*.ipynb
      - section: Reference
        contents:
          - 25_differences.ipynb
          - 26_contributing.ipynb
          - { section: Foundation, contents: 30_foundation/*.ipynb }
          - { section: Data, contents: 31_data/*.ipynb }
          - { section: Models, contents: 32_models/*.ipynb }
          - { section: Search, contents: 33_search/*.ipynb }
          - { section: Selection, contents: 34_selection/*.ipynb }
          - { section: Experiment, contents: 35_experiment/*.ipynb }
          - { section: Forecaster, contents: 36_forecaster/*.ipynb }
          - { section: Reporting, contents: 37_reporting/*.ipynb }
          - { section: Data sets, contents: 38_datasets/*.ipynb }
          - { section: Benchmarks, contents: 39_benchmarks/*.ipynb }
          - { section: Evaluation tasks, contents: 42_tasks/*.ipynb }
          - { section: Evaluator, contents: 43_evaluator/*.ipynb }
