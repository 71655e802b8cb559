"""Every URL by its name: who may GET it, who may POST to it, and what its address holds.

Who is the least role, or `anyone`, `user` (signed in), `root` (a site admin), `scraper` (a site
admin's token), or `-` for a method that is not taken. Then come the objects of `furniture.py` that
fill the path after the project's name, and a query.
"""

import re
from typing import NamedTuple
from urllib.parse import quote

from django.urls import URLResolver, get_resolver

TABLE = """
health                   anyone    anyone
metrics                  scraper   -
script_texts             anyone    anyone     language
sign_in                  anyone    anyone
forgot_password          anyone    anyone
reset_password           anyone    anyone     user reset_key
oidc_start               anyone    anyone
oidc_callback            anyone    anyone
sign_out                 -         anyone
set_language             anyone    anyone
home                     user      user
account                  user      user
new_token                user      user
revoke_token             user      user       own_token
oidc_connect             user      user
oidc_disconnect          user      user

site_audit               root      root
users                    root      root
new_user                 root      root
edit_user                root      root       user
user_password            root      root       user
reset_link               root      root       user
projects                 root      root
new_project              root      root
workers                  root      -
retention                root      root
environments             root      root
new_environment          root      root
environment              root      root       environment
edit_environment         root      root       environment
rebuild_environment      root      root       environment
delete_environment       root      root       environment

openapi-json             anyone    anyone
openapi-view             anyone    anyone
api-root                 nobody    nobody
evaluate_value           -         user
apply                    -         developer
export                   viewer    -
trigger                  -         operator   workflow_name
list_runs                viewer    -
get_run                  viewer    -          run
stop_run:api             -         operator   run
rerun                    -         operator   run
list_instances           viewer    -          run
get_instance             viewer    -          instance
get_log                  viewer    -          instance
get_log_tail             viewer    -          instance
create_backfill          viewer    operator
list_backfills           viewer    operator
get_backfill             viewer    -          backfill
list_backfill_instances  viewer    -          backfill
stop_backfill:api        -         operator   backfill
pause_backfill:api       -         operator   backfill
resume_backfill:api      -         operator   backfill
rerun_backfill:api       -         operator   backfill

project_home             viewer    viewer
project_settings         viewer    admin
audit                    admin     admin
members                  viewer    viewer
add_member               admin     admin
change_role              admin     admin      member
remove_member            admin     admin      member
find                     viewer    -          ?q=img
shortcuts                viewer    -

studio                   viewer    -
ide_tree                 viewer    -
ide_new_task             developer developer  ?workflow={workflow}
ide_task_tab             viewer    -          task
ide_script               viewer    developer  task
ide_ignore               -         developer  task
ide_add_edge             -         developer  task
ide_analysis             -         viewer     task
ide_time_travel          -         viewer     task
ide_run_dialog           -         developer  task
ide_run_preview          -         developer  task
ide_run                  -         developer  task
ide_rename_task          developer developer  task
ide_move_task            developer developer  task
ide_duplicate_task       -         developer  task
ide_delete_task          -         developer  task
ide_restore_task         -         developer  deleted_task
ide_new_workflow         developer developer
ide_workflow_tab         viewer    -          workflow
ide_rename_workflow      developer developer  workflow
ide_move_workflow        developer developer  workflow
ide_duplicate_workflow   -         developer  workflow
ide_delete_workflow      -         developer  workflow
ide_restore_workflow     -         developer  deleted_workflow
ide_new_folder           developer developer
ide_rename_folder        developer developer  folder
ide_move_folder          developer developer  folder
ide_delete_folder        developer developer  folder
ide_add_files            developer developer
ide_syntax               -         developer  task
ide_format               -         developer  task
ide_run_statement        -         developer  task
ide_explain              -         developer  task
catalog_sources          viewer    -
catalog_tables           viewer    -          source
catalog_table            viewer    -          source ?table=orders
catalog_sample           developer -          source ?table=orders

global_parameters        viewer    admin
global_usage             -         viewer
delete_global            admin     admin      ?name=key
secret_audience          admin     admin      ?name=key
read_values              viewer    viewer
task_parameters          viewer    developer  task
workflow_parameters      viewer    developer  workflow
workflow_usage           -         viewer     workflow

run_workflow_draft       developer developer  workflow
canvas_graph             viewer    -          workflow
canvas_add_task          developer developer  workflow
canvas_delete_task       -         developer  workflow
canvas_restore_task      -         developer  workflow
canvas_add_edge          -         developer  workflow
canvas_remove_edge       -         developer  workflow
task_settings            viewer    developer  task
find_upstreams           developer developer  child ?q=img
add_upstream             -         developer  child task
remove_upstream          -         developer  child task
upstream_window          viewer    developer  follower task
workflow_schedule        viewer    developer  workflow
submit_workflow          developer developer  workflow
review_submit            -         developer  workflow
check_submit_syntax      -         developer  workflow
change_difference        viewer    viewer     workflow child
mend_submit              -         developer  workflow child task
trigger_workflow         operator  operator   workflow
read_trigger_time        operator  operator   workflow
workflow_versions        viewer    -          workflow ?from=0&to=1
version_difference       viewer    -          workflow task
restore_version          developer developer  workflow ?version=1
approvals                viewer    -
approval                 viewer    developer  request
approval_difference      viewer    -          request part child
approval_mark            viewer    -          workflow
approval_setting         viewer    admin

table_editor             viewer    -          table
table_surroundings       viewer    -          table
table_check              -         developer  table
table_sample             -         developer  table
table_physical           developer developer  table
shared_metrics           viewer    -
edit_shared              developer developer  shelf ?name=paid
remove_shared            developer developer  shelf ?name=paid
datasets                 viewer    -          ?name=sold
edit_dataset             developer developer  ?name=sold
delete_dataset           developer developer  ?name=sold
dataset_rows             developer -          ?name=sold
dataset_editor           viewer    -          dataset
dataset_outline          viewer    -          dataset
dataset_sample           developer -          dataset
dataflow_editor          viewer    -          dataflow
dataflow_outline         viewer    -          dataflow
dataflow_check           developer -          dataflow
dataflow_columns         developer -          dataflow ?step=rows
dataflow_sample          developer -          dataflow ?step=rows
add_variable             -         developer  dataflow
follow_output            -         developer  dataflow

runs                     viewer    -
run                      viewer    -          run ?instance={instance}
run_output               viewer    -          run
stop_run                 -         operator   run
instance                 viewer    -          failed
instance_panel           viewer    -          instance ?tab=parameters
compare                  viewer    -          instance
attempt_log              viewer    -          failed_attempt
download_log             viewer    -          failed_attempt
attempt_result           viewer    -          attempt result
export_result            viewer    viewer     attempt result ?format=csv
run_graph                viewer    -          run
run_shape                viewer    -          run
run_states               viewer    -          run
run_gantt                viewer    -          run
overview                 viewer    viewer
workflows                viewer    viewer
workflow_grid            viewer    viewer     workflow
switch_schedule          -         operator   workflow
task_history             viewer    viewer     task
pause_task               -         operator   task
mark_slots               operator  operator   task ?waiter={instance}
repair                   operator  operator   ?action=rerun&run={run}
lineage                  viewer    -
lineage_search           viewer    -          ?q=img
lineage_rest             viewer    -

new_backfill             operator  operator   ?workflow={workflow}
preview_backfill         -         operator   ?workflow={workflow}
export_selection         -         operator   ?workflow={workflow}
pick_for_backfill        operator  -
backfills                viewer    -
backfill                 viewer    -          backfill
backfill_task            viewer    -          backfill task
backfill_shape           viewer    -          backfill
backfill_states          viewer    -          backfill
pause_backfill           operator  operator   backfill
resume_backfill          operator  operator   backfill
stop_backfill            operator  operator   backfill
rerun_backfill           operator  operator   backfill
slot_calendar            viewer    -          ?workflow={workflow}
slot_day                 viewer    -          ?workflow={workflow}&day=2024-01-11

sources                  viewer    viewer
source_add               admin     admin      ?kind=sqlite
source_edit              admin     admin      spare_source
source_cap               admin     admin      spare_source
source_test              -         admin      source
source_development       admin     admin      spare_source
source_delete            admin     admin      spare_source
source_share             admin     admin      spare_source
source_unshare           admin     admin      share
upload                   developer -
upload_begin             -         developer
upload_piece             -         developer  ?offset=0
upload_preview           -         developer
upload_load              -         developer
upload_discard           -         developer

alerts                   viewer    viewer
recent_alerts            viewer    viewer
alert                    viewer    viewer     alert
add_channel              admin     admin
edit_channel             admin     admin      channel
remove_channel           admin     admin      channel
try_channel              -         admin      channel
add_alert_rule           admin     admin
edit_alert_rule          admin     admin      rule
remove_alert_rule        admin     admin      rule
"""


class Address(NamedTuple):
    least: dict[str, str]
    objects: list[str]
    query: str


def _address(get, post, *rest):
    query = "".join(word for word in rest if word.startswith("?"))
    return Address({"GET": get, "POST": post}, [word for word in rest if word != query], query)


ADDRESSES = {row[0]: _address(*row[1:]) for row in map(str.split, TABLE.splitlines()) if row}


def named_routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = f"{prefix}{pattern.pattern}"
        if isinstance(pattern, URLResolver):
            yield from named_routes(pattern.url_patterns, route)
        else:
            twin = f"{pattern.name}:api"
            yield twin if route.startswith("/api/") and twin in ADDRESSES else pattern.name, route


def path_of(name, route, ids, project):
    address = ADDRESSES[name]
    places = (quote(str(ids[each])) for each in address.objects)
    route = re.sub("<(str:)?project>", project, route)
    return re.sub("<[^>]+>", lambda _: next(places), route) + address.query.format(**ids)
