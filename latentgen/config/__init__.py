"""The settings: their schema, how they are parsed, and how a run's are resolved."""

from latentgen.config.parsing import configure, flatten, given_settings, parse_assignments, parse_yaml
from latentgen.config.resolution import Choices, read_settings, resolve, round_size
from latentgen.config.schema import FROM_SCRATCH, Config, DecodingConfig, GeneratorConfig, Section, StageName
