BRIEF = "Brief the {audience}.\n{report}"
