#!/usr/bin/env bash
# Run a command beside a throwaway one-node Slurm, to try the profile without a cluster:
#     profiles/slurm/loopback.sh dialectloss run DIR --slurm --cores 2
# It needs root and Debian's slurm-wlm, munge and iproute2. The daemons live in namespaces of their own, whose only
# network is loopback, so nothing can reach them and they end with the command.
set -euo pipefail

if [ -z "${LOOPBACK_SLURM:-}" ]; then
    LOOPBACK_SLURM=$(mktemp -d)
    export LOOPBACK_SLURM
    trap 'rm -rf "$LOOPBACK_SLURM"' EXIT
    setpriv --pdeathsig KILL unshare --net --uts --pid --mount --mount-proc --kill-child bash "$0" "$@"
    exit
fi

state=$LOOPBACK_SLURM
# Only this mount namespace sees it. SLURM_CONF would not do, since Snakemake clears that from the jobs.
mount -t tmpfs tmpfs /etc/slurm
unset SLURM_CONF
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, the resolver tells Slurm that there is no IPv4
chmod 755 "$state"
mkdir "$state/controller" "$state/node"

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=86400
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=$(awk '/MemTotal/ {print int($2 / 1024)}' /proc/meminfo)
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF

mungekey --create --keyfile "$state/munge.key"
munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munged.pid" \
    --log-file "$state/munged.log" --seed-file "$state/munged.seed"
slurmctld
slurmd

for _ in $(seq 60); do
    node=$(sinfo --noheader --format=%t) || break
    if [ "$node" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.2
done
tail "$state"/*.log >&2
echo "Slurm did not start." >&2
exit 1
