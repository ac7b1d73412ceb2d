#!/bin/bash
# Throw-away Slurm on loopback, with accounting. Debian, as root.
# Usage: slurm.sh up|down
set -euo pipefail

dir=$(realpath -m "${SLURM_TEST_DIR:-${TMPDIR:-/tmp}/slurm-test}")
nodes=${SLURM_TEST_NODES:-2}
cpus=${SLURM_TEST_CPUS:-2}        # per node; may exceed the real count
port=${SLURM_TEST_PORT:-16817}    # controller; accounting has port-1, and node N port+N
kill_wait=${SLURM_TEST_KILLWAIT:-30}
link=/etc/slurm/slurm.conf
unset SLURM_CONF

die() { echo "slurm-up: $*" >&2; exit 1; }

# retry SECONDS COMMAND...
retry() {
    local end=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.2
    done
}

# Matches on the command line, so a reused pid is never signalled.
ours() { grep -qaF "$dir/" "/proc/$1/cmdline" 2>/dev/null; }
gone() { ! ours "$1"; }
running() { [[ -s $dir/$1.pid ]] && ours "$(<"$dir/$1.pid")"; }
no_jobs() { [[ -z $(squeue -h) ]]; }
all_idle() { [[ $(sinfo -h -o '%t %D') == "idle $nodes" ]]; }

stop() {
    running "$1" || return 0
    local pid
    pid=$(<"$dir/$1.pid")
    kill "$pid"
    retry 10 gone "$pid" || kill -KILL "$pid"
}

install_missing() {
    local p missing=()
    for p in munge slurmctld slurmd slurm-client iproute2 mpich libmpich-dev openmpi-bin \
        slurmdbd mariadb-server-core mariadb-client-core; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$p" 2>/dev/null) == installed ]] || missing+=("$p")
    done
    if ((${#missing[@]})); then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
        # The example is built with MPICH, which srun can start. Open MPI keeps mpirun.openmpi.
        update-alternatives --quiet --set mpi /usr/bin/mpicc.mpich
    fi
}

# The database has a socket and no port. slurmdbd reads its file beside slurm.conf.
start_accounting() {
    local options=(--no-defaults --user=root --datadir="$dir/db")
    export MYSQL_UNIX_PORT=$dir/db.sock
    mkdir "$dir/db"
    mariadbd "${options[@]}" --skip-networking --skip-grant-tables --socket="$MYSQL_UNIX_PORT" \
        --pid-file="$dir/db.pid" --log-error="$dir/db.log" --innodb-flush-log-at-trx-commit=0 \
        >/dev/null 2>&1 &
    retry 60 test -S "$MYSQL_UNIX_PORT" || die "the database did not start"
    (umask 077 && cat >"$dir/slurmdbd.conf") <<EOF
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$((port - 1))
CommunicationParameters=NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
PidFile=$dir/slurmdbd.pid
LogFile=$dir/slurmdbd.log
EOF
    # The name is what `ours` looks for.
    (SLURM_CONF=$dir/slurm.conf exec -a "$dir/slurmdbd" slurmdbd)
    retry 60 sacctmgr -Qi add cluster test 2>/dev/null || die "slurmdbd did not start"
}

write_config() {
    local i
    cat <<EOF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd-%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/jobs.log
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
EnforcePartLimits=NO
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$((port - 1))
AccountingStoragePass=$dir/munge.sock
ReturnToService=2
MinJobAge=3600
KillWait=$kill_wait
EOF
    for ((i = 1; i <= nodes; i++)); do
        echo "NodeName=n$i NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$((port + i)) CPUs=$cpus RealMemory=8000"
    done
    echo "PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
    echo "PartitionName=short Nodes=ALL MaxTime=2 State=UP"
}

up() {
    local i addrs
    # The daemons bind to whatever the host name resolves to.
    addrs=$(getent ahostsv4 "$(hostname)" | awk '{print $1}' | sort -u) || true
    [[ $addrs == 127.0.0.1 ]] || die "$(hostname) must resolve to 127.0.0.1 only, not '$addrs'"
    [[ ! -e $dir ]] || die "$dir exists; run 'down' first"
    [[ ! -e $link ]] || die "$link exists; not replacing it"
    install_missing
    [[ -z $(ss -Hltn "sport >= :$((port - 1)) and sport <= :$((port + nodes))") ]] ||
        die "a port in $((port - 1))-$((port + nodes)) is in use"

    mkdir -m 755 "$dir" "$dir/state" "$dir/spool"
    touch "$dir/.slurm-up"
    trap 'tail -n 20 "$dir"/*.log >&2 || true; down' EXIT
    write_config >"$dir/slurm.conf"
    # A link, because Snakemake drops SLURM_CONF before it calls srun.
    ln -sfn "$dir/slurm.conf" "$link"

    (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
    munged --key-file="$dir/munge.key" --socket="$dir/munge.sock" --pid-file="$dir/munged.pid" \
        --log-file="$dir/munged.log" --seed-file="$dir/munged.seed"
    start_accounting
    slurmctld -f "$dir/slurm.conf"
    for ((i = 1; i <= nodes; i++)); do
        slurmd -f "$dir/slurm.conf" -N "n$i"
    done

    retry 30 all_idle || die "nodes did not come up"
    sbatch -Q -N "$nodes" -D "$dir" -o "$dir/test.log" --wrap 'srun true && touch test.ok'
    retry 60 test -e "$dir/test.ok" || die "test job failed"
    retry 10 all_idle || die "test job did not end"
    trap - EXIT
    echo "Slurm is up: $nodes node(s) x $cpus CPUs, files in $dir"
}

down() {
    local f
    [[ -e $dir/.slurm-up ]] || return 0
    if running slurmctld && running munged; then
        export SLURM_CONF=$dir/slurm.conf
        scancel --user=root || true
        retry $((kill_wait + 10)) no_jobs || echo "slurm-up: some jobs did not end" >&2
    fi
    for f in "$dir"/slurmd-*.pid; do stop "$(basename "$f" .pid)"; done
    stop slurmctld
    stop slurmdbd
    stop db
    stop munged
    [[ $(readlink "$link") != "$dir/slurm.conf" ]] || rm "$link"
    rm -rf "$dir"
}

((EUID == 0)) || die "must run as root"
case ${1:-} in
    up | down) "$1" ;;
    *) die "usage: $0 up|down" ;;
esac
