<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="samefate" tests="{{ cases|length }}" failures="{{ failures }}" errors="{{ errors }}">
  <testsuite name="samefate {{ command }}" tests="{{ cases|length }}" failures="{{ failures }}" errors="{{ errors }}" skipped="0">
    {%- for case in cases %}
    {%- set body %}{% for row in case.body %}{{ row }}
{% endfor %}{% endset %}
    <testcase classname="samefate.{{ command }}.{{ case.kind }}" name="{{ case.name }}">
      {%- if case.status == "failed" %}
      <failure type="{{ case.kind }}" message="{{ case.message }}">{{ body }}</failure>
      {%- elif case.status == "undecided" %}
      <error type="inconclusive" message="{{ case.message }}">{{ body }}</error>
      {%- else %}
      <system-out>{{ case.message }}
{{ body }}</system-out>
      {%- endif %}
    </testcase>
    {%- endfor %}
    <system-out>{% for note in notes %}{{ note }}
{% endfor %}</system-out>
  </testsuite>
</testsuites>
