#!/usr/bin/env bash
# Checks trained models in the real TFLite, and runs rollouts under a one-node Slurm.
set -euo pipefail

if [[ ${1:-} != --slurm ]]; then
	apt-get -o DPkg::Lock::Timeout=600 install -y -q --no-install-recommends slurmctld slurmd slurm-client munge iproute2 >/dev/null
	(
		eval "$(scripts/install-native.sh tflite)"
		go test -tags tflite ./internal/train
	)
	go test -tags floors ./internal/train -run Floors
	# A network of its own keeps the daemons on loopback.
	exec unshare --net bash "$0" --slurm
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo # the resolver takes a machine with only 127.0.0.1 to have no IPv4
state=$(mktemp -d)
chmod 755 "$state"
trap 'kill $(jobs -p); wait; rm -rf "$state"' EXIT
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<EOT
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
GresTypes=gpu
SchedulerParameters=sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000 Gres=gpu:2
PartitionName=all Nodes=node Default=YES
EOT
touch "$state"/gpu{0,1} # Slurm wants only a file for each
echo "Name=gpu File=$state/gpu[0-1]" >"$state/gres.conf"
mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
	--pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2>"$state/munge.out" &
slurmctld -D 2>"$state/slurmctld.out" &
slurmd -D -N node 2>"$state/slurmd.out" &
timeout 60 sh -c 'until sinfo --noheader --format=%t 2>/dev/null | grep -qx idle; do sleep 1; done' || {
	cat "$state"/*.out
	exit 1
}
MLPOLICY_SLURM=$SLURM_CONF go test -count=1 ./cmd/mlpolicy -run 'Scripts/train-(packages|run)'
